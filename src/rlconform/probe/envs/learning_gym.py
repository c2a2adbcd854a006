"""A probe environment with the interface of the installed Gymnasium or Gym."""

from __future__ import annotations

from typing import Any

from .gym_api import OLD_GYM, gym
from .probe_environments import world_of
from .spaces import make_space


class ProbeEnv(gym.Env):
    def __init__(self, task: Any, agent: str = "") -> None:
        self.world = world_of(dict(task), agent)  # type: ignore[arg-type]
        self.observation_space = make_space(self.world.observations)
        self.action_space = make_space(self.world.actions)

    def seed(self, seed: int | None = None) -> None:
        self.world.reset(seed=seed)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        outcome = self.world.reset(seed=seed)
        return outcome[0] if OLD_GYM else outcome

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, _ = outcome = self.world.step(action)
        if not OLD_GYM:
            return outcome
        info = {"TimeLimit.truncated": True} if truncated else {}  # as Gym's own time limit says it
        return observation, reward, terminated or truncated, info


LessonEnv = ProbeEnv  # its name in an earlier release, by which a recipe may ask for it
