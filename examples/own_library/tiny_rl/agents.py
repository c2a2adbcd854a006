"""Q-learning with one linear layer."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np


class OldLinearQ:
    """It has a known fault, and cannot be saved."""

    def __init__(self, make_env: Callable[[], Any], seed: int, gamma: float, rate: float) -> None:
        self.env, self.gamma, self.rate = make_env(), gamma, rate
        self.rng = np.random.default_rng(seed)
        shape = (self.env.action_space.n, *self.env.observation_space.shape)
        self.weights = self.rng.normal(0, 0.01, shape)
        self.observation, _ = self.env.reset(seed=seed)

    def is_end(self, terminated: bool, truncated: bool) -> bool:
        return terminated or truncated

    def train(self, steps: int) -> None:
        for _ in range(steps):
            action = int(self.rng.integers(len(self.weights)))
            following, reward, terminated, truncated, _ = self.env.step(action)
            ahead = 0 if self.is_end(terminated, truncated) else self.value(following)
            error = reward + self.gamma * ahead - self.weights[action] @ self.observation
            self.weights[action] += self.rate * error * self.observation
            self.observation = self.env.reset()[0] if terminated or truncated else following

    def act(self, observation: Any) -> int:
        return int(np.argmax(self.weights @ observation))

    def value(self, observation: Any) -> float:
        return float(np.max(self.weights @ observation))


class LinearQ(OldLinearQ):
    def is_end(self, terminated: bool, truncated: bool) -> bool:
        return terminated

    def save(self, folder: str) -> None:
        Path(folder, "state").write_bytes(pickle.dumps((self.weights, self.rng, self.observation)))

    def restore(self, folder: str) -> None:
        self.weights, self.rng, self.observation = pickle.loads(Path(folder, "state").read_bytes())
