"""SAC with a learnt temperature, on a vector environment that resets in the same step."""

import argparse
import random

import gymnasium as gym
import numpy as np
import torch
from torch import nn

ENVS, DISCOUNT, POLYAK = 2, 0.98, 0.99


def mlp(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 32), nn.ELU(), nn.Linear(32, outputs))


class SAC:
    def __init__(self, observations, actions):
        self.policy = mlp(observations, 2 * actions)
        self.qs = nn.ModuleList(mlp(observations + actions, 1) for _ in range(2))
        self.lagging = nn.ModuleList(mlp(observations + actions, 1) for _ in range(2))
        self.lagging.load_state_dict(self.qs.state_dict())
        self.log_alpha = torch.tensor(-1.5, requires_grad=True)
        self.policy_optimizer = torch.optim.Adam(self.policy.parameters(), lr=3e-4)
        self.q_optimizer = torch.optim.Adam(self.qs.parameters(), lr=1e-3)
        self.alpha_optimizer = torch.optim.Adam([self.log_alpha], lr=1e-3)

    def sample(self, obs):
        mean, log_std = self.policy(obs).chunk(2, dim=-1)
        normal = torch.distributions.Normal(mean, log_std.clamp(-5, 2).exp())
        raw = normal.rsample()
        action = raw.tanh()
        return action, (normal.log_prob(raw) - (1 - action**2 + 1e-6).log()).sum(-1)

    @staticmethod
    def values(networks, obs, action):
        return torch.stack([q(torch.cat([obs, action], -1)).squeeze(-1) for q in networks])

    @staticmethod
    def descend(optimizer, loss):
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    def update(self, obs, action, reward, next_obs, terminal):
        alpha = self.log_alpha.exp().item()
        with torch.no_grad():
            next_action, next_logp = self.sample(next_obs)
            soft = self.values(self.lagging, next_obs, next_action).amin(0) - alpha * next_logp
            backup = reward + DISCOUNT * torch.where(terminal > 0, 0.0, soft)
        errors = [q - backup for q in self.values(self.qs, obs, action)]
        self.descend(self.q_optimizer, sum(error.square().mean() for error in errors))

        fresh, logp = self.sample(obs)
        worth = self.values(self.qs, obs, fresh).amin(0)
        self.descend(self.policy_optimizer, (alpha * logp - worth).mean())
        self.descend(self.alpha_optimizer, -self.log_alpha * (logp.detach().mean() - 1))
        with torch.no_grad():
            for old, new in zip(self.lagging.parameters(), self.qs.parameters(), strict=True):
                old.mul_(POLYAK).add_((1 - POLYAK) * new)


def main(seed, steps):
    random.seed(seed)
    torch.manual_seed(seed)
    envs = gym.vector.SyncVectorEnv(
        [lambda: gym.make("MountainCarContinuous-v0", max_episode_steps=40)] * ENVS,
        autoreset_mode=gym.vector.AutoresetMode.SAME_STEP,
    )
    agent, replay = SAC(2, 1), []
    obs, _ = envs.reset(seed=seed)
    for step in range(steps):
        with torch.no_grad():
            actions = agent.sample(torch.tensor(obs))[0].numpy()
        next_obs, rewards, terminations, truncations, infos = envs.step(actions)
        reached = next_obs.copy()
        for i in np.flatnonzero(terminations | truncations):
            reached[i] = infos["final_obs"][i]
        replay.extend(zip(obs, actions, rewards, reached, terminations, strict=True))
        obs = next_obs
        if step >= 50:
            columns = zip(*random.choices(replay, k=48), strict=True)
            agent.update(*(torch.tensor(np.array(c), dtype=torch.float32) for c in columns))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--steps", type=int, default=500)
    main(**vars(parser.parse_args()))
