"""Dueling double DQN with 3-step returns, on a Dict of an image and a vector.

Its vector environment resets in the step after an episode's end, as is Gymnasium 1.x's default.
"""

import argparse

import gymnasium as gym
import numpy as np
import torch
import torch.nn.functional as F
from gymnasium import spaces
from torch import nn

ENVS, GAMMA, N_STEPS, TAU, WARM_UP = 2, 0.95, 3, 0.02, 60


class Catch(gym.Env):
    """Move under a ball before it lands."""

    observation_space = spaces.Dict(
        image=spaces.Box(0, 255, (1, 8, 8), np.uint8), paddle=spaces.Box(0, 7, (1,), np.float32)
    )
    action_space = spaces.Discrete(3)

    def observe(self):
        image = np.zeros((1, 8, 8), np.uint8)
        image[0, self.row, self.column] = 255
        return {"image": image, "paddle": np.array([self.paddle], np.float32)}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.row, self.column, self.paddle = 0, self.np_random.integers(8), 4
        return self.observe(), {}

    def step(self, action):
        self.row, self.paddle = self.row + 1, np.clip(self.paddle + action - 1, 0, 7)
        landed = self.row == 7
        return self.observe(), float(landed and self.paddle == self.column), landed, False, {}


class Dueling(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(1, 4, 3)
        self.hidden = nn.Linear(4 * 6 * 6 + 1, 32)
        self.value = nn.Linear(32, 1)
        self.advantage = nn.Linear(32, 3)

    def forward(self, observations):
        image = torch.tensor(np.stack([o["image"] for o in observations])) / 255
        paddle = torch.tensor(np.stack([o["paddle"] for o in observations])) / 7
        features = torch.cat([F.relu(self.conv(image)).flatten(1), paddle], dim=1)
        hidden = F.relu(self.hidden(features))
        advantage = self.advantage(hidden)
        return self.value(hidden) + advantage - advantage.mean(dim=1, keepdim=True)


class Learner:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.online, self.target = Dueling(), Dueling()
        self.target.load_state_dict(self.online.state_dict())
        self.optimizer = torch.optim.AdamW(self.online.parameters(), lr=1e-3)
        self.replay = []
        self.pending = [[] for _ in range(ENVS)]

    @torch.no_grad()
    def act(self, observations):
        greedy = self.online(observations).argmax(dim=1).numpy()
        return np.where(self.random.random(ENVS) < 0.5, self.random.integers(3, size=ENVS), greedy)

    def remember(self, i, observation, action, reward, following, terminated, truncated):
        pending = self.pending[i]
        pending.append((observation, action, reward))
        while len(pending) == N_STEPS or (pending and (terminated or truncated)):
            total = sum(GAMMA**k * step[2] for k, step in enumerate(pending))
            discount = 0.0 if terminated else GAMMA ** len(pending)
            self.replay.append((*pending.pop(0)[:2], total, following, discount))

    def update(self):
        batch = [self.replay[i] for i in self.random.integers(len(self.replay), size=32)]
        observations, actions, totals, following, discounts = zip(*batch, strict=True)
        with torch.no_grad():
            best = self.online(following).argmax(dim=1, keepdim=True)
            future = self.target(following).gather(1, best).flatten()
            wanted = torch.tensor(totals).float() + torch.tensor(discounts) * future
        q = self.online(observations)[range(len(batch)), list(actions)]
        self.optimizer.zero_grad()
        F.huber_loss(q, wanted).backward()
        self.optimizer.step()
        for old, new in zip(self.target.parameters(), self.online.parameters(), strict=True):
            old.data.lerp_(new.data, TAU)


def split(batch):
    return [{key: batch[key][i].copy() for key in batch} for i in range(ENVS)]


def main(seed, steps):
    torch.manual_seed(seed)
    envs = gym.vector.SyncVectorEnv([lambda: gym.wrappers.TimeLimit(Catch(), 20)] * ENVS)
    learner = Learner(seed)
    now = split(envs.reset(seed=seed)[0])
    resetting = np.zeros(ENVS, bool)
    for step in range(steps):
        actions = learner.act(now)
        batch, rewards, terminated, truncated, _ = envs.step(actions)
        then = split(batch)
        for i in np.flatnonzero(~resetting):
            outcome = rewards[i], then[i], terminated[i], truncated[i]
            learner.remember(i, now[i], actions[i], *outcome)
        now, resetting = then, terminated | truncated
        if step >= WARM_UP:
            learner.update()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--steps", type=int, default=600)
    main(**vars(parser.parse_args()))
