"""Makes a recipe's environment, and records the first steps that each env runner takes in it."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ..envs.gym_api import OLD_GYM, gym
from ..protocol import Event
from ..runtime.named import find
from .digest import digest

#: At most one rollout fragment. A runner samples that before any update can reach it.
STEPS = 32


class Recorded(gym.Wrapper):
    def __init__(self, env: Any, path: Path) -> None:
        super().__init__(env)
        self._path, self._steps, self._start = path, 0, None

    def reset(self, **options: Any) -> Any:
        outcome = self.env.reset(**options)
        self._start = outcome if OLD_GYM else outcome[0]
        return outcome

    def step(self, action: Any) -> Any:
        outcome = self.env.step(action)
        if self._steps < STEPS:
            self._steps += 1
            tensors = {"start": self._start, "action": action, "observation": outcome[0]}
            digests = {name: digest(value) for name, value in tensors.items() if value is not None}
            with self._path.open("a") as stream:
                event = Event(stage="environment step", step=self._steps, tensors=digests)
                stream.write(json.dumps(event) + "\n")
        self._start = None
        return outcome


def prepared(env: Any, steps: list[str], layouts: dict[str, str] | None) -> Any:
    """Wraps the environment so that these functions of remedies/observations.py are applied."""
    if not steps:
        return env
    functions = [find(f"remedies.observations.{step}") for step in steps]
    several = hasattr(env, "possible_agents")
    wrapper = "agent_observations.PreparedAgents" if several else "observations.Prepared"
    return find(f"remedies.{wrapper}")(env, functions, layouts)


def make_env(
    name: str, steps: list[str], layouts: dict[str, str] | None, streams: str | None, config: Any
) -> Any:
    return recorded(prepared(find(name)(config), steps, layouts), streams, config)


def recorded(env: Any, streams: str | None, config: Any) -> Any:
    runner = getattr(config, "worker_index", 0)
    return Recorded(env, Path(streams, str(runner))) if streams else env


def read(folder: str) -> dict[str, list[Event]]:
    """Each env runner's latest event for each step. RLlib may check an environment first."""
    streams = {}
    for path in sorted(Path(folder).iterdir()):
        events = [json.loads(line) for line in path.read_text().splitlines()]
        streams[path.name] = list({event["step"]: event for event in events}.values())
    return streams
