"""A base for seeded environments, and an environment that shows members of any space."""

from __future__ import annotations

import copy
from typing import Any, ClassVar

import numpy as np

from ..protocol import Settings, Space, leaves
from .gym_api import OLD_GYM, gym
from .masks import Masks
from .spaces import draw, make_space

EPISODE_STEPS = 10


class Seeded:
    """Gives the installed Gym's interface to a subclass that implements `begin` and `advance`."""

    rng: Any = None
    age = 0

    def begin(self) -> Any:
        raise NotImplementedError

    def advance(self, action: Any) -> tuple[Any, Any]:
        """The next observation and the reward."""
        raise NotImplementedError

    def episode_steps(self) -> int:
        return EPISODE_STEPS

    def flags(self, over: bool) -> Any:
        return over

    def seed(self, seed: int | None = None) -> None:
        self.rng = np.random.RandomState(None if seed is None else seed % 2**32)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        if seed is not None or self.rng is None:
            self.seed(seed)
        self.age = 0
        return self.begin() if OLD_GYM else (self.begin(), {})

    def step(self, action: Any) -> Any:
        self.age += 1
        over = self.flags(self.age >= self.episode_steps())
        if OLD_GYM:
            return (*self.advance(action), over, {})
        return (*self.advance(action), over, self.flags(False), {})


def action_space(kind: str | Space) -> Any:
    if isinstance(kind, dict):
        return make_space(kind)
    return gym.spaces.Discrete(3) if kind == "discrete" else gym.spaces.Box(-1.0, 1.0, (2,))


class Showing(Seeded, gym.Env):
    """Shows random members of any space, or the one observation that `shown` holds."""

    shown: ClassVar[list[Any]] = []

    def __init__(self, config: Settings) -> None:
        self.observation_space = make_space(config["space"])
        self.action_space = action_space(config["actions"])
        self._masks = Masks(self.observation_space, self.action_space, config.get("layouts", {}))

    def episode_steps(self) -> int:
        return 1 if self.shown else EPISODE_STEPS

    def begin(self) -> Any:
        if self.shown:
            return copy.deepcopy(self.shown[0])
        observation = draw(self.observation_space, self.rng)
        if (legal := self._masks.within(observation)) is None:
            return observation
        for choice in self._masks.choices:  # a mask has only zeros and ones, and allows something
            legal[choice.places.start + self.rng.randint(choice.size)] = True
        return self._masks.written(observation, legal)

    def advance(self, action: Any) -> tuple[Any, float]:
        total = sum(np.sum(part) for _, part in leaves(action))
        return self.begin(), float(self.rng.uniform() + total)
