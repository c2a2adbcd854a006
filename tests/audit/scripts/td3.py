"""TD3 on Pendulum, with a replay buffer of arrays."""

import argparse
import copy

import gymnasium as gym
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

GAMMA, TAU, LIMIT, WARM_UP = 0.99, 0.01, 2.0, 100


class Actor(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(3, 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, state):
        return LIMIT * torch.tanh(self.layers(state))


class Critic(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Sequential(nn.Linear(4, 32), nn.ReLU(), nn.Linear(32, 1))
        self.second = nn.Sequential(nn.Linear(4, 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, state, action):
        pair = torch.cat([state, action], dim=1)
        return self.first(pair), self.second(pair)


parser = argparse.ArgumentParser()
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--steps", type=int, default=800)
args = parser.parse_args()
torch.manual_seed(args.seed)
np.random.seed(args.seed)

env = gym.make("Pendulum-v1", max_episode_steps=50)
env.action_space.seed(args.seed)
actor, critic = Actor(), Critic()
actor_target, critic_target = copy.deepcopy(actor), copy.deepcopy(critic)
actor_optimizer = torch.optim.Adam(actor.parameters(), lr=1e-3)
critic_optimizer = torch.optim.Adam(critic.parameters(), lr=1e-3)
buffer = [np.zeros((args.steps, width), np.float32) for width in (3, 1, 1, 3, 1)]

state, _ = env.reset(seed=args.seed)
for step in range(args.steps):
    if step < WARM_UP:
        action = env.action_space.sample()
    else:
        with torch.no_grad():
            action = actor(torch.tensor(state)).numpy() + np.random.normal(0, 0.5, 1)
        action = action.clip(-LIMIT, LIMIT).astype(np.float32)
    next_state, reward, terminated, truncated, _ = env.step(action)
    transition = state, action, reward, next_state, terminated
    for column, value in zip(buffer, transition, strict=True):
        column[step] = value
    state = env.reset()[0] if terminated or truncated else next_state
    if step < WARM_UP:
        continue

    rows = np.random.randint(step + 1, size=64)
    s, a, r, s2, end = (torch.tensor(column[rows]) for column in buffer)
    with torch.no_grad():
        noise = (0.2 * torch.randn_like(a)).clamp(-0.5, 0.5)
        a2 = (actor_target(s2) + noise).clamp(-LIMIT, LIMIT)
        y = r + GAMMA * (1 - end) * torch.min(*critic_target(s2, a2))
    q1, q2 = critic(s, a)
    critic_loss = F.mse_loss(q1, y) + F.mse_loss(q2, y)
    critic_optimizer.zero_grad()
    critic_loss.backward()
    critic_optimizer.step()

    if step % 2 == 0:
        actor_loss = -critic(s, actor(s))[0].mean()
        actor_optimizer.zero_grad()
        actor_loss.backward()
        actor_optimizer.step()
        for target, online in ((actor_target, actor), (critic_target, critic)):
            for old, new in zip(target.parameters(), online.parameters(), strict=True):
                old.data.copy_(TAU * new.data + (1 - TAU) * old.data)
