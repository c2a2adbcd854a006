"""DQN as tutorials write it: one environment, a deque, and a target network that is copied."""

import argparse
import copy
import random
from collections import deque

import gymnasium as gym
import numpy as np
import torch
from tensorboardX import SummaryWriter
from torch import nn

GAMMA, BATCH = 0.99, 32

parser = argparse.ArgumentParser()
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--steps", type=int, default=1500)
parser.add_argument("--learning-starts", type=int, default=100)
args = parser.parse_args()
random.seed(args.seed)
torch.manual_seed(args.seed)

env = gym.make("CartPole-v1")
q_net = nn.Sequential(nn.Linear(4, 64), nn.ReLU(), nn.Linear(64, 2))
target_net = copy.deepcopy(q_net)
optimizer = torch.optim.Adam(q_net.parameters(), lr=1e-3)
memory = deque(maxlen=10_000)
writer = SummaryWriter("runs/dqn")


def act(state):
    if random.random() < 0.3:
        return random.randrange(2)
    with torch.no_grad():
        return int(q_net(torch.tensor(state)).argmax())


def learn():
    columns = zip(*random.sample(memory, BATCH), strict=True)
    states, actions, rewards, next_states, ends = (torch.tensor(np.array(c)) for c in columns)
    with torch.no_grad():
        best = target_net(next_states).max(dim=1).values
        targets = rewards.float() + GAMMA * best * (1 - ends.float())
    chosen = q_net(states).gather(1, actions[:, None]).squeeze(1)
    loss = ((chosen - targets) ** 2).mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


state, _ = env.reset(seed=args.seed)
total = 0.0
for step in range(args.steps):
    action = act(state)
    next_state, reward, terminated, truncated, _ = env.step(action)
    memory.append((state, action, reward, next_state, terminated))
    state = next_state
    total += reward
    if terminated or truncated:
        writer.add_scalar("episode_return", total, step)
        state, total = env.reset()[0], 0.0
    if step >= args.learning_starts:
        learn()
        if step % 10 == 0:
            target_net.load_state_dict(q_net.state_dict())
writer.close()
