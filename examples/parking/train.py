"""REINFORCE on the parking task, with its returns in TensorBoard."""

import argparse

import torch
from parking import Parking
from tensorboardX import SummaryWriter
from torch import nn


def train(seed: int, episodes: int, writer: SummaryWriter) -> None:
    torch.manual_seed(seed)
    env = Parking()
    policy = nn.Sequential(nn.Linear(2, 32), nn.Tanh(), nn.Linear(32, 3))
    optimizer = torch.optim.Adam(policy.parameters(), lr=0.01)
    usual = None
    for episode in range(episodes):
        observation, _ = env.reset(seed=seed + episode)
        log_probs, earned, over = [], 0.0, False
        while not over:
            choice = torch.distributions.Categorical(logits=policy(torch.as_tensor(observation)))
            action = choice.sample()
            observation, reward, _, over, _ = env.step(int(action))
            log_probs.append(choice.log_prob(action))
            earned += reward
        usual = earned if usual is None else 0.9 * usual + 0.1 * earned
        optimizer.zero_grad()
        (torch.stack(log_probs).sum() * (usual - earned)).backward()
        optimizer.step()
        writer.add_scalar("return", earned, episode)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--episodes", type=int, default=30)
    parser.add_argument("--logs", default="logs")
    options = parser.parse_args()
    with SummaryWriter(options.logs) as writer:
        train(options.seed, options.episodes, writer)
