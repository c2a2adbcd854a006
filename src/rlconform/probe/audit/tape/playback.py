"""Plays one environment's tape. What it shows never depends on the actions."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import facts
from . import spaces, twin

#: Environments start at different places in these cycles, so that their episodes end apart.
_LENGTHS = (5, 4, 6)
_TERMINATES = (True, False, False, True)
#: What a twin adds to the rewards that it changes.
_BETTER = 0.25


class Tape:
    def __init__(self, number: int, observe: spaces.Maker, action_space: Any) -> None:
        self._number, self._observe = number, observe
        self._read = spaces.action_reader(action_space)
        self._continuous = spaces.is_continuous(action_space)
        self._twin = twin.settings
        self._random = np.random.RandomState((number + 7919 * self._twin.variant) % 2**32)
        self._forced_end = dict(self._twin.forced_ends).get(number, 0)
        self._steps = self._age = self._episode = 0
        #: How the last step ended its episode, until the reset, and how the episode before ended.
        self._end = self._previous_end = ""
        #: Where the script has stepped on past one kind of end, it may be waiting for the other.
        self._awaited = ""
        self._sum = self._squares = 0.0
        #: Whether the real environment's rewards are integers.
        self.integer_rewards = False
        #: How many steps a wrapper takes for each of the agent's.
        self.frame_skip = 1

    def _next_episode(self) -> None:
        self._episode += 1
        self._age, self._previous_end, self._end = 0, self._end, ""

    def _length(self, episode: int) -> int:
        return self._twin.length or self.frame_skip * _LENGTHS[(episode + self._number) % 3]

    def _is_marked(self) -> bool:
        """Every second episode is marked, such that the one after the forced end is among them."""
        cycles, rest = divmod(self._forced_end - 1, sum(map(self._length, range(3))))
        forced = 3 * cycles + sum(rest >= sum(map(self._length, range(n))) for n in (1, 2))
        return (self._episode - forced) % 2 == 1

    def _observation(self) -> Any:
        change, age = self._twin.change, self._age
        if change == "early observations":
            changed = self._steps < self._twin.early
        elif self._end:
            changed = change == f"final observation, {self._end}"
        elif change == "inner observations":
            changed = age == self._length(self._episode) - self.frame_skip
        elif change == "odd observations":
            changed = age % 2 == 1
        else:
            changed = change == f"observations after {self._previous_end}" and self._is_marked()
        return self._observe(self._random, 0.5 * changed)

    def _ending(self) -> str:
        if self._steps == self._forced_end:  # the last step of a rollout often has its own code
            terminates = self._number % 2 == 0
        elif self._age >= self._length(self._episode):
            terminates = _TERMINATES[(self._episode + 2 * self._number) % 4]
        else:
            return ""
        ends = self._twin.ends
        if self._awaited or ends in ("terminated", "truncated"):
            return self._awaited or ends
        return "terminated" if terminates == (ends == "mixed") else "truncated"

    def _reward(self, action: float) -> float:
        if self._twin.prefers:
            reward = self._twin.prefers * self._action_score(action)
            return round(reward) if self.integer_rewards else reward
        # Small rewards keep a Huber loss quadratic, and a change of sign survives clipping.
        reward = -0.05 - 0.1 * self._random.random_sample()
        change = self._twin.change
        if change in ("marked rewards", "other rewards"):
            better = (change == "marked rewards") == self._is_marked()
        elif change == "early rewards":
            better = self._steps <= self._twin.early
        else:
            better = change == f"last reward, {self._end}"
        if self.integer_rewards:
            return 1 if better else -1
        return reward + _BETTER * better

    def _action_score(self, action: float) -> float:
        """Between -1 and 1, and centred, so that it says which action is better and no more."""
        if not self._continuous:
            return 2 * action - 1
        self._sum += action
        self._squares += action**2
        mean = self._sum / self._steps
        spread = max(self._squares / self._steps - mean**2, 1e-12) ** 0.5
        return max(-1.0, min(1.0, (action - mean) / spread))

    def reset(self) -> Any:
        if self._age:
            self._next_episode()
        self._awaited = ""
        return self._observation()

    def step(self, action: Any) -> tuple[Any, float, bool, bool]:
        if self._end:
            if not self._awaited:
                facts.tell("no reset", name=self._twin.name, end=self._end)
            self._awaited = "truncated" if self._end == "terminated" else "terminated"
            self._next_episode()
        self._steps += 1
        self._age += 1
        self._end = self._ending()
        number = self._read(action)
        twin.log_step(self._number, self._steps, number)
        observation, reward = self._observation(), self._reward(number)
        return observation, reward, self._end == "terminated", self._end == "truncated"
