"""REINFORCE with no critic. It learns from the passes that acted, once for each episode."""

import argparse

import gymnasium as gym
import torch
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--episodes", type=int, default=100)
args = parser.parse_args()
torch.manual_seed(args.seed)

env = gym.make("CartPole-v1")
policy = nn.Sequential(nn.Linear(4, 32), nn.Dropout(0.2), nn.ReLU(), nn.Linear(32, 2))
optimizer = torch.optim.SGD(policy.parameters(), lr=1e-3)

for episode in range(args.episodes):
    observation, _ = env.reset(seed=args.seed + episode)
    log_probs, rewards, over = [], [], False
    while not over:
        choice = torch.distributions.Categorical(logits=policy(torch.tensor(observation)))
        action = choice.sample()
        observation, reward, terminated, truncated, _ = env.step(action.item())
        log_probs.append(choice.log_prob(action))
        rewards.append(reward)
        over = terminated or truncated
    loss, to_go = 0.0, 0.0
    for log_prob, reward in zip(reversed(log_probs), reversed(rewards), strict=True):
        to_go = reward + 0.99 * to_go
        loss = loss - log_prob * to_go
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
