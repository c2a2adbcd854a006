"""The environments that a user's class gets from `make_env`.

They count and are steered through files, since the class may step them in other processes.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from ..envs.gym_api import gym
from ..envs.seeded import Showing
from ..envs.spaces import spec_of
from ..observe.streams import recorded
from ..protocol import Recipe
from ..runtime.named import find

#: The variable that names the folder of those files. An unpickled environment finds it too.
FOLDER = "RLCONFORM_AGENT_FOLDER"


def _size(name: str, grow: int = 0) -> int:
    """A file's size is a counter that several processes can add to."""
    with Path(os.environ[FOLDER], name).open("ab", 0) as file:
        file.write(b"." * grow)
        return file.tell()


def steps_taken() -> int:
    return _size("steps")


def restart_scripts(script: int) -> None:
    """Every `Scripted` environment goes on from the start of script 0 or script 1."""
    _size("restarts", 2 - (_size("restarts") + script) % 2)


class Counted(gym.Wrapper):
    def __init__(self, env: Any, original: Any) -> None:
        super().__init__(env)
        self._original = original

    def __getattr__(self, name: str) -> Any:
        """Gymnasium's wrappers hide the attributes of the user's environment."""
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._original, name)

    def step(self, action: Any) -> Any:
        _size("steps", 1)
        return self.env.step(action)


class Scripted(Showing):
    """Its observations, rewards and episode lengths depend on neither the actions nor the seed."""

    _restarts = -1

    def seed(self, seed: int | None = None) -> None:
        if (restarts := _size("restarts")) != self._restarts:
            self._restarts, self.age = restarts, 0
            super().seed(restarts % 2)

    def episode_steps(self) -> int:
        return 7 if self._restarts % 2 else 10

    def step(self, action: Any) -> Any:
        self.seed()
        return super().step(0)


def make_env(recipe: Recipe, streams: str | None, scripted: bool) -> Counted:
    env = find(recipe["env"])(recipe["env_config"])
    if scripted:
        spaces = {"space": spec_of(env.observation_space), "actions": spec_of(env.action_space)}
        env.close()
        env = Scripted(spaces)
    return Counted(recorded(env, streams, None), env)
