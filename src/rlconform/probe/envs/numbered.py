"""The numbered environment: each of its numbers belongs to one step of one episode of one copy.

It ignores actions, so all that it gives can be computed again from its log. It needs no Gym.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import json
import threading
from pathlib import Path
from typing import Any, Mapping, NamedTuple

import numpy as np

from ..protocol import Space
from .probe_environments import ACTIONS

_LENGTHS = (3, 5, 2, 4, 6)
#: Terminated and truncated. An episode may also terminate just at its time limit.
_ENDINGS = ((True, False), (False, True), (False, True), (True, True))
#: A layer that acts differently in training notes its mode here, for the log of the next step.
latest_pass = threading.local()


def _box(*shape: int, low: float = -10, high: float = 10, dtype: str = "float32") -> Space:
    return {"kind": "Box", "low": low, "high": high, "shape": list(shape), "dtype": dtype}


_ACTIONS = {**ACTIONS, "unit_pair": _box(2, low=-1, high=1)}
OBSERVATIONS: dict[str, Space] = {
    "vector": _box(4),
    "dict": {"kind": "Dict", "spaces": {"position": _box(3), "speed": _box(2)}},
    "image": _box(8, 8, 1, low=0, high=255, dtype="uint8"),
    "channels_first": _box(1, 8, 8, low=0, high=255, dtype="uint8"),
    "float_image": _box(8, 8, 1),
    "goal": {
        "kind": "Dict",
        "spaces": {"achieved_goal": _box(2), "desired_goal": _box(2), "observation": _box(3)},
    },
}


class Step(NamedTuple):
    copy: int
    episode: int
    #: Counts from 0 in each episode.
    number: int
    observation: Any
    action: Any
    reward: float
    following: Any
    terminated: bool
    truncated: bool
    #: For each choice of the action, whether it is legal.
    mask: Any
    #: Whether the network that chose the action was in training mode. None if that is unknown.
    training_mode: bool | None

    @property
    def key(self) -> tuple[int, int, int]:
        return self.copy, self.episode, self.number

    @property
    def ended(self) -> bool:
        return self.terminated or self.truncated

    @property
    def place(self) -> str:
        end = ", which terminates" if self.terminated else ", which is truncated" * self.truncated
        return f"step {self.number + 1} of episode {self.episode + 1} in copy {self.copy + 1}{end}"


@functools.lru_cache(maxsize=2048)
def _numbers(copy: int, episode: int, number: int, size: int) -> Any:
    return np.random.default_rng([copy, episode, number, size]).random(size)


def _filled(space: Space, *key: int) -> Any:
    shape, size = space["shape"], int(np.prod(space["shape"]))
    numbers = _numbers(*key, size).reshape(shape)
    return (numbers * 256 if space["dtype"] == "uint8" else numbers * 3 - 1).astype(space["dtype"])


class Script:
    """What every copy gives at every step. The keys of `config` are in docs/updates.md."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        self.config = config
        self.observations = OBSERVATIONS[config.get("observations", "vector")]
        self.actions = _ACTIONS[config.get("actions", "discrete")]

    def observation(self, copy: int, episode: int, number: int) -> Any:
        parts: Any = self.observations.get("spaces")
        if not parts:
            return _filled(self.observations, copy, episode, number)
        return {
            name: _filled(part, copy, episode, 99 if name == "desired_goal" else number)
            for name, part in parts.items()
        }

    def next_start(self, step: Step) -> Any:
        """The first observation of the episode after this step's."""
        return self.observation(step.copy, step.episode + 1, 0)

    def mask(self, copy: int, episode: int, number: int) -> Any:
        """With `masks`, one choice in each part of the action is illegal."""
        sizes, turn = np.reshape(self.actions.get("n", []), -1), copy + episode + number
        legal = [i != turn % n or not self.config.get("masks") for n in sizes for i in range(n)]
        return np.array(legal, bool)

    def length(self, copy: int, episode: int) -> int:
        return _LENGTHS[(episode + 2 * copy) % len(_LENGTHS)]

    def taken_before(self, step: Step) -> int:
        """How many steps its copy has taken before it."""
        return step.number + sum(self.length(step.copy, n) for n in range(step.episode))

    def step(
        self, copy: int, episode: int, number: int, action: Any = None, mode: bool | None = None
    ) -> Step:
        is_last = number + 1 == self.length(copy, episode)
        ending = _ENDINGS[(episode + copy) % len(_ENDINGS)] if is_last else (False, False)
        reward = float(np.float32(_numbers(copy, episode, number, 1)[0] * 4 - 1.5))
        return Step(
            copy,
            episode,
            number,
            self.observation(copy, episode, number),
            action,
            reward + self.config.get("reward_offset", 0),
            self.observation(copy, episode, number + 1),
            *ending,
            self.mask(copy, episode, number),
            mode,
        )


class Numbered:
    """One copy. It takes the first number that no other copy has taken in the `log` folder."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        self.script, self._folder = Script(config), config.get("log")
        self.copy, self.episode, self.number = config.get("copy", 0), -1, 0
        self._is_claimed = False
        self._array: Any = None

    def _claim(self, folder: str) -> None:
        while True:
            with contextlib.suppress(FileExistsError):
                return Path(folder, str(self.copy)).touch(exist_ok=False)
            self.copy += 1

    def _given(self, observation: Any) -> Any:
        """With `reuses`, every observation is written into the same array."""
        if self._array is None or not self.script.config.get("reuses"):
            self._array = observation
        elif isinstance(observation, dict):
            for name, part in observation.items():
                self._array[name][...] = part
        else:
            self._array[...] = observation
        return self._array

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if self._folder and not self._is_claimed:
            self._claim(self._folder)
        self._is_claimed, self.episode, self.number = True, self.episode + 1, 0
        return self._given(self.script.observation(self.copy, self.episode, 0)), {}

    def action_masks(self) -> Any:
        return self.script.mask(self.copy, self.episode, self.number)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        key = self.copy, self.episode, self.number
        if self._folder:
            row = [*key, np.reshape(action, -1).tolist(), getattr(latest_pass, "training", None)]
            with Path(self._folder, str(self.copy)).open("a") as log:
                log.write(json.dumps(row) + "\n")
        step = self.script.step(*key)
        self.number += 1
        info = {"number": self.number}
        return self._given(step.following), step.reward, step.terminated, step.truncated, info


#: A learner thread reads the steps too, and none may be counted twice.
_READING = threading.Lock()


class StepLog:
    """Reads the steps that the copies have taken, in whatever process."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        self.script, self._folder = Script(config), Path(config["log"])
        self._steps: list[Step] = []
        self._read: dict[Path, int] = {}

    def steps(self) -> list[Step]:
        """Those of an earlier call come first, and each copy's are in order."""
        with _READING:
            for file in sorted(self._folder.iterdir()):
                lines = file.read_text().split("\n")[:-1]
                new, self._read[file] = lines[self._read.get(file, 0) :], len(lines)
                self._steps += [self.script.step(*json.loads(line)) for line in new]
            return list(self._steps)

    def forget(self) -> None:
        """Leaves out the steps so far, such as those of a library's own check."""
        self.steps()
        self._steps.clear()


def for_evaluation(config: Mapping[str, Any], folder: str) -> dict[str, Any]:
    """The config for evaluation, whose copies have a log and numbers of their own."""
    return {**config, "log": folder, "copy": 10}


def by_copy(steps: list[Step]) -> list[list[Step]]:
    copies = sorted({step.copy for step in steps})
    return [[step for step in steps if step.copy == copy] for copy in copies]


def by_episode(steps: list[Step]) -> list[list[Step]]:
    ordered = sorted(steps, key=lambda step: step.key)
    return [list(episode) for _, episode in itertools.groupby(ordered, lambda step: step.key[:2])]


def flat(observation: Any) -> Any:
    if isinstance(observation, dict):
        return np.concatenate([flat(observation[name]) for name in sorted(observation)])
    return np.asarray(observation, float).reshape(-1)


def mapped(function: Any, *observations: Any) -> Any:
    """Applies a function to arrays, or to each of their parts if they are dicts."""
    if isinstance(observations[0], dict):
        return {k: mapped(function, *(one[k] for one in observations)) for k in observations[0]}
    return function(*observations)
