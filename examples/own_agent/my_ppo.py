"""PPO for discrete actions, in one file. `python my_ppo.py` trains it on CartPole.

`Agent`, at the end, is all that was written for rlconform.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

ROLLOUT, MINIBATCH, EPOCHS = 128, 64, 4
LEARNING_RATE, GAE_LAMBDA, CLIP = 3e-3, 0.9, 0.2
ENTROPY_WEIGHT, ENTROPY_DECAY = 0.02, 0.98


def network(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, outputs))


class PPO:
    def __init__(self, env: gym.Env, seed: int, gamma: float) -> None:
        torch.manual_seed(seed)
        self.env, self.gamma, self.rng = env, gamma, np.random.default_rng(seed)
        inputs = env.observation_space.shape[0]
        self.nets = nn.ModuleDict(
            {"actor": network(inputs, int(env.action_space.n)), "critic": network(inputs, 1)}
        )
        self.optimizer = torch.optim.Adam(self.nets.parameters(), LEARNING_RATE)
        self.entropy_weight, self.steps = ENTROPY_WEIGHT, 0
        self.observation, self.episode_return = env.reset(seed=seed)[0], 0.0
        self.returns: list[float] = []

    def policy(self, observations: Any) -> Categorical:
        return Categorical(logits=self.nets.actor(torch.as_tensor(observations).float()))

    def values(self, observations: Any) -> torch.Tensor:
        return self.nets.critic(torch.as_tensor(observations).float()).squeeze(-1)

    @torch.no_grad()
    def collect(self) -> list[torch.Tensor]:
        """One rollout: its observations, actions, log-probabilities, advantages and returns."""
        rows = []
        for _ in range(ROLLOUT):
            action = int(self.policy(self.observation).sample())
            following, reward, terminated, truncated, _ = self.env.step(action)
            ended = terminated or truncated
            rows.append((self.observation, action, reward, following, terminated, ended))
            self.observation, self.steps = following, self.steps + 1
            self.episode_return += float(reward)
            if ended:
                self.returns.append(self.episode_return)
                self.observation, self.episode_return = self.env.reset()[0], 0.0
        columns = (torch.as_tensor(np.array(column)) for column in zip(*rows, strict=True))
        observations, actions, rewards, followers, terminals, ends = columns
        values = self.values(observations)
        # A time limit ends the episode, but the state that follows still has its value.
        errors = rewards.float() + self.gamma * self.values(followers) * ~terminals - values
        advantages, running = torch.zeros(ROLLOUT), 0.0
        for step in reversed(range(ROLLOUT)):
            running = errors[step] + self.gamma * GAE_LAMBDA * running * ~ends[step]
            advantages[step] = running
        log_probs = self.policy(observations).log_prob(actions)
        return [observations, actions, log_probs, advantages, advantages + values]

    def iterate(self) -> None:
        rollout = self.collect()
        for _ in range(EPOCHS):
            for rows in self.rng.permutation(ROLLOUT).reshape(-1, MINIBATCH):
                observations, actions, log_probs, advantages, returns = (c[rows] for c in rollout)
                advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
                policy = self.policy(observations)
                ratio = (policy.log_prob(actions) - log_probs).exp()
                gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
                value_loss = (self.values(observations) - returns).square()
                loss = value_loss - gain - self.entropy_weight * policy.entropy()
                self.optimizer.zero_grad()
                loss.mean().backward()
                self.optimizer.step()
        self.entropy_weight *= ENTROPY_DECAY


class Agent:
    def __init__(self, make_env: Callable[[], gym.Env], seed: int, gamma: float) -> None:
        self.ppo = PPO(make_env(), seed, gamma)

    def train(self, steps: int) -> None:
        goal = self.ppo.steps + steps
        while self.ppo.steps < goal:
            self.ppo.iterate()

    def act(self, observation: Any) -> int:
        return int(self.ppo.policy(observation).probs.argmax())

    def value(self, observation: Any) -> float:
        return self.ppo.values(observation).item()

    def save(self, folder: Path) -> None:
        ppo = self.ppo
        numbers = {"steps": ppo.steps, "entropy_weight": ppo.entropy_weight}
        torch.save([ppo.nets.state_dict(), ppo.optimizer.state_dict(), numbers], folder / "ppo.pt")

    def restore(self, folder: Path) -> None:
        nets, optimizer, numbers = torch.load(folder / "ppo.pt")
        self.ppo.nets.load_state_dict(nets)
        self.ppo.optimizer.load_state_dict(optimizer)
        vars(self.ppo).update(numbers)


if __name__ == "__main__":
    ppo = PPO(gym.make("CartPole-v1"), seed=1, gamma=0.99)
    while ppo.steps < 30_000:
        ppo.iterate()
    print(f"mean return of the last 10 episodes: {np.mean(ppo.returns[-10:]):.0f}")
