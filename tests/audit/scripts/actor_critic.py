"""An n-step actor-critic with a shared trunk, on one environment that is built without `make`."""

import argparse

import gymnasium as gym
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

GAMMA, ROLLOUT = 0.97, 16


class Corridor(gym.Env):
    """Walk to the right end within 12 steps."""

    observation_space = gym.spaces.Discrete(7)
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = int(self.np_random.integers(4)), 0
        return self.place, {}

    def step(self, action):
        self.place = max(0, self.place + (1 if action else -1))
        self.steps += 1
        arrived = self.place == 6
        return self.place, 1.0 if arrived else -0.1, arrived, self.steps == 12, {}


class ActorCritic(nn.Module):
    def __init__(self, states, actions):
        super().__init__()
        self.embedding = nn.Embedding(states, 16)
        self.trunk = nn.Linear(16, 32)
        self.policy_head = nn.Linear(32, actions)
        self.value_head = nn.Linear(32, 1)

    def forward(self, states):
        hidden = torch.tanh(self.trunk(self.embedding(torch.as_tensor(states))))
        return F.softmax(self.policy_head(hidden), dim=-1), self.value_head(hidden).squeeze(-1)


def returns_of(model, rollout):
    with torch.no_grad():
        _, next_values = model([step["next_state"] for step in rollout])
    returns, future = [], next_values[-1]
    for step, next_value in zip(reversed(rollout), next_values.flip(0), strict=True):
        if step["terminated"]:
            future = 0.0
        elif step["truncated"]:
            future = next_value
        future = step["reward"] + GAMMA * future
        returns.insert(0, float(future))
    return torch.tensor(returns)


def learn(model, optimizer, rollout):
    returns = returns_of(model, rollout)
    probabilities, values = model([step["state"] for step in rollout])
    actions = torch.tensor([[step["action"]] for step in rollout])
    log_probs = probabilities.gather(1, actions).squeeze(1).log()
    advantages = returns - values.detach()
    loss = -(log_probs * advantages).mean() + F.smooth_l1_loss(values, returns)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def main(seed, updates):
    torch.manual_seed(seed)
    generator = np.random.default_rng(seed)
    env = Corridor()
    model = ActorCritic(env.observation_space.n, env.action_space.n)
    optimizer = torch.optim.RMSprop(model.parameters(), lr=2e-3)
    state, _ = env.reset(seed=seed)
    for _ in range(updates):
        rollout = []
        while len(rollout) < ROLLOUT:
            with torch.no_grad():
                probabilities, _ = model([state])
            action = int(generator.random() > probabilities[0, 0])
            next_state, reward, terminated, truncated, _ = env.step(action)
            step = {"state": state, "action": action, "reward": reward, "next_state": next_state}
            rollout.append({**step, "terminated": terminated, "truncated": truncated})
            state = env.reset()[0] if terminated or truncated else next_state
        learn(model, optimizer, rollout)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--updates", type=int, default=200)
    main(**vars(parser.parse_args()))
