"""PPO in CleanRL's style: a vector environment that resets in the step that ends an episode."""

import argparse

import gymnasium as gym
import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical
from torch.utils.tensorboard import SummaryWriter

ENVS, STEPS, GAMMA, LAMBDA = 4, 32, 0.99, 0.95


def network(inputs, outputs):
    return nn.Sequential(
        nn.Linear(inputs, 32), nn.Tanh(), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, outputs)
    )


class Agent(nn.Module):
    def __init__(self, inputs, actions):
        super().__init__()
        self.actor = network(inputs, actions)
        self.critic = network(inputs, 1)

    def policy(self, obs):
        return Categorical(logits=self.actor(obs))

    def value(self, obs):
        return self.critic(obs).squeeze(-1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--iterations", type=int, default=20)
    parser.add_argument("--subprocesses", action="store_true")
    args = parser.parse_args()
    torch.manual_seed(args.seed)
    np.random.seed(args.seed)
    writer = SummaryWriter("runs/ppo")

    vector = gym.vector.AsyncVectorEnv if args.subprocesses else gym.vector.SyncVectorEnv
    envs = vector(
        [lambda: gym.make("CartPole-v1")] * ENVS, autoreset_mode=gym.vector.AutoresetMode.SAME_STEP
    )
    agent = Agent(envs.single_observation_space.shape[0], envs.single_action_space.n)
    optimizer = torch.optim.Adam(agent.parameters(), lr=1e-3, eps=1e-5)

    obs = torch.zeros((STEPS, ENVS, *envs.single_observation_space.shape))
    actions, logprobs, rewards, dones, values = torch.zeros((5, STEPS, ENVS))
    next_obs = torch.tensor(envs.reset(seed=args.seed)[0])
    totals = np.zeros(ENVS)

    for iteration in range(args.iterations):
        for step in range(STEPS):
            obs[step] = next_obs
            with torch.no_grad():
                policy = agent.policy(next_obs)
                action = policy.sample()
                actions[step], logprobs[step] = action, policy.log_prob(action)
                values[step] = agent.value(next_obs)
            next_obs, reward, terminated, truncated, info = envs.step(action.numpy())
            next_obs = torch.tensor(next_obs)
            rewards[step] = torch.tensor(reward)
            dones[step] = torch.tensor(terminated | truncated)
            for i in np.flatnonzero(truncated & ~terminated):
                with torch.no_grad():
                    rewards[step, i] += GAMMA * agent.value(torch.tensor(info["final_obs"][i]))
            totals += reward
            for i in np.flatnonzero(terminated | truncated):
                global_step = (iteration * STEPS + step) * ENVS
                writer.add_scalar("charts/episodic_return", totals[i], global_step)
                totals[i] = 0

        with torch.no_grad():
            advantages = torch.zeros_like(rewards)
            next_value, running = agent.value(next_obs), 0
            for t in reversed(range(STEPS)):
                alive = 1 - dones[t]
                delta = rewards[t] + GAMMA * next_value * alive - values[t]
                advantages[t] = running = delta + GAMMA * LAMBDA * alive * running
                next_value = values[t]
            returns = advantages + values

        b_obs, b_actions, b_logprobs = obs.flatten(0, 1), actions.flatten(), logprobs.flatten()
        b_advantages, b_returns = advantages.flatten(), returns.flatten()
        for _epoch in range(2):
            for rows in np.split(np.random.permutation(STEPS * ENVS), 2):
                policy = agent.policy(b_obs[rows])
                ratio = (policy.log_prob(b_actions[rows]) - b_logprobs[rows]).exp()
                advantage = b_advantages[rows]
                advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
                pg_loss = torch.max(-advantage * ratio, -advantage * ratio.clamp(0.8, 1.2)).mean()
                v_loss = ((agent.value(b_obs[rows]) - b_returns[rows]) ** 2).mean()
                loss = pg_loss + 0.5 * v_loss - 0.01 * policy.entropy().mean()
                optimizer.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(agent.parameters(), 0.5)
                optimizer.step()
    envs.close()
    writer.close()
