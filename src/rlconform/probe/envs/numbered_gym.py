"""The numbered environment as a Gymnasium environment."""

from __future__ import annotations

from typing import Any, Mapping

import numpy as np

from .gym_api import gym
from .numbered import Numbered
from .spaces import make_space


class NumberedEnv(Numbered, gym.Env):
    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__(dict(config))
        self.metadata: dict[str, Any] = {}  # a vector environment writes its autoreset mode here
        self.observation_space = make_space(self.script.observations)
        self.action_space = make_space(self.script.actions)

    def compute_reward(self, achieved_goal: Any, desired_goal: Any, info: Any) -> Any:
        return goal_reward(achieved_goal, desired_goal)


def goal_reward(achieved: Any, desired: Any) -> Any:
    """For hindsight replay. It tells the two goals apart."""
    return np.sum(achieved - 2 * desired, axis=-1)
