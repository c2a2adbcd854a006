"""Drive along a street, in a gusty wind, and stop at the marked bay."""

from __future__ import annotations

from typing import Any

import gymnasium as gym
import numpy as np

SIDE = 64
HORIZON = 20


class Parking(gym.Env):
    """It shows the places of the car and the bay, or with `camera` a picture of them."""

    def __init__(self, config: dict[str, Any] | None = None) -> None:
        self.camera = (config or {}).get("camera", False)
        shape = (SIDE, SIDE, 3) if self.camera else (2,)
        self.observation_space = gym.spaces.Box(0, 1, shape, np.float32)
        self.action_space = gym.spaces.Discrete(3)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.car, self.bay = self.np_random.uniform(size=2)
        self.age = 0
        return self._observation(), {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        gust = self.np_random.normal(0, 0.01)
        self.car = np.clip(self.car + 0.1 * (action - 1) + gust, 0, 1)
        self.age += 1
        reward = -float(abs(self.car - self.bay))
        return self._observation(), reward, False, self.age >= HORIZON, {}

    def _observation(self) -> Any:
        if not self.camera:
            return np.array([self.car, self.bay], np.float32)
        picture = np.zeros((SIDE, SIDE, 3), np.float32)
        for channel, place in enumerate([self.car, self.bay]):
            picture[:, round(place * (SIDE - 1)), channel] = 1
        return picture
