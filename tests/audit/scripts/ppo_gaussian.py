"""PPO with a Gaussian policy, two optimizers and Gymnasium's running normalisers.

Its vector environment resets in the step after an episode's end, and those steps are left out.
"""

import argparse
from collections import defaultdict

import gymnasium as gym
import torch
from torch import nn

DISCOUNT, TRACE, HORIZON, COPIES = 0.98, 0.9, 48, 2


def make_env():
    env = gym.wrappers.ClipAction(gym.make("Pendulum-v1", max_episode_steps=30))
    return gym.wrappers.NormalizeReward(gym.wrappers.NormalizeObservation(env), gamma=DISCOUNT)


class Policy(nn.Module):
    def __init__(self):
        super().__init__()
        self.mean = nn.Sequential(nn.Linear(3, 32), nn.Tanh(), nn.Linear(32, 1))
        self.log_std = nn.Parameter(torch.zeros(1))

    def forward(self, x):
        return torch.distributions.Normal(self.mean(x), self.log_std.exp())


class Trainer:
    def __init__(self, seed):
        torch.manual_seed(seed)
        self.envs = gym.vector.SyncVectorEnv([make_env] * COPIES)
        self.pi = Policy()
        self.v = nn.Sequential(nn.Linear(3, 32), nn.Tanh(), nn.Linear(32, 1), nn.Flatten(-2))
        self.pi_optimizer = torch.optim.Adam(self.pi.parameters(), lr=3e-4)
        self.v_optimizer = torch.optim.Adam(self.v.parameters(), lr=1e-3)
        self.x = torch.tensor(self.envs.reset(seed=seed)[0]).float()
        self.ended = torch.zeros(COPIES, dtype=torch.bool)

    @torch.no_grad()
    def collect(self):
        columns = defaultdict(list)
        for _ in range(HORIZON):
            distribution = self.pi(self.x)
            u = distribution.sample()
            x2, r, terminated, truncated = map(torch.tensor, self.envs.step(u.numpy())[:4])
            row = {"x": self.x, "u": u, "r": r.float(), "x2": x2.float(), "real": ~self.ended}
            self.x, self.ended = row["x2"], terminated | truncated
            row.update(logp=distribution.log_prob(u).sum(-1), dead=terminated, cut=self.ended)
            for name, value in row.items():
                columns[name].append(value)
        data = {name: torch.stack(values) for name, values in columns.items()}
        baseline = self.v(data["x"])
        gae = data["r"] + DISCOUNT * self.v(data["x2"]) * ~data["dead"] - baseline
        for t in range(HORIZON - 2, -1, -1):
            gae[t] += DISCOUNT * TRACE * gae[t + 1] * ~data["cut"][t]
        data.update(gae=gae, goal=gae + baseline)
        return {name: column[data["real"]] for name, column in data.items()}

    def improve(self, data):
        weight = (data["gae"] - data["gae"].mean()) / data["gae"].std()
        for _ in range(4):
            ratio = torch.exp(self.pi(data["x"]).log_prob(data["u"]).sum(-1) - data["logp"])
            gain = torch.min(ratio * weight, ratio.clamp(0.8, 1.2) * weight).mean()
            self.pi_optimizer.zero_grad()
            (-gain).backward()
            self.pi_optimizer.step()
        for _ in range(4):
            error = (self.v(data["x"]) - data["goal"]).pow(2).mean()
            self.v_optimizer.zero_grad()
            error.backward()
            self.v_optimizer.step()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--iterations", type=int, default=20)
    options = parser.parse_args()
    trainer = Trainer(options.seed)
    for _ in range(options.iterations):
        trainer.improve(trainer.collect())
