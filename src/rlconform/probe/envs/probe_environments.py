"""The probe environments: tiny tasks with known answers. They need only NumPy, and no Gym."""

from __future__ import annotations

import json
import uuid
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Callable

import numpy as np

from ..protocol import Space
from ..protocol.learning import FORGOTTEN, REMEMBERED, SEEN, Task

#: The length of every vector observation. No layer has this width, so its weights can be found.
WIDTH = 7
_SIDE = 10
#: A walk that has no ending of its own is truncated after this many steps.
_LONGEST_WALK = 200
_CUE_STEPS = 16
#: Unequal, so that a policy that cannot see the cue settles on one action.
_CUE_CHANCES = (0.4, 0.3, 0.3)


def _box(low: Any, high: Any, *shape: int) -> Space:
    return {"kind": "Box", "low": low, "high": high, "shape": list(shape), "dtype": "float32"}


_IMAGE = _box(0, 1, _SIDE, _SIDE, 3)
OBSERVATIONS: dict[str, Space] = {
    "vector": _box(0, 1, WIDTH),
    "image": _IMAGE,
    "channels_first": _box(0, 1, 3, _SIDE, _SIDE),
    "image_discrete": {"kind": "Tuple", "spaces": [_IMAGE, {"kind": "Discrete", "n": 2}]},
    "dict_image": {"kind": "Dict", "spaces": {"cam": _IMAGE, "gear": {"kind": "Discrete", "n": 2}}},
}
ACTIONS: dict[str, Space] = {
    "discrete": {"kind": "Discrete", "n": 3},
    "multi_discrete": {"kind": "MultiDiscrete", "n": [3, 2]},
    "box": _box([-1, -3], [3, 1], 2),
    "unit_box": _box(-1, 1, 1),
}
#: The best action for each cue. A Box's bounds are scaled to 0 and 1.
_BEST: dict[str, list[list[float]]] = {
    "discrete": [[1], [2], [0]],
    "multi_discrete": [[1, 0], [2, 1], [0, 1]],
    "box": [[0.25, 0.75], [0.75, 0.25], [0.75, 0.75]],
    "unit_box": [[0.25], [0.75], [0.5]],
}


def one_hot(index: int) -> Any:
    return np.eye(WIDTH, dtype=np.float32)[index]


def _image(band: int) -> Any:
    image = np.zeros((_SIDE, _SIDE, 3), np.float32)
    image[:, 3 * band : 3 * band + 3] = 1
    return image


def plain_space(space: Space) -> Any:
    """A stand-in for a Gymnasium space, with the attributes that our torch trainers read."""
    if space["kind"] == "Box":
        low, high = (np.full(space["shape"], end, "f") for end in (space["low"], space["high"]))
        return SimpleNamespace(shape=tuple(space["shape"]), low=low, high=high)
    return SimpleNamespace(**{"n" if space["kind"] == "Discrete" else "nvec": space.get("n")})


class World:
    """A probe environment. It logs its steps in a file, since it may live in another process."""

    def __init__(self, task: Task, agent: str = "") -> None:
        self.task, self.agent = task, agent
        self.observations = OBSERVATIONS[task.get("shown", "vector")]
        self.actions = ACTIONS[task["actions"]]
        self.observation_space = plain_space(self.observations)
        self.action_space = plain_space(self.actions)
        self.rng = np.random.RandomState(0)
        self.age = 0
        self._log: Any = None

    def begin(self) -> Any:
        raise NotImplementedError

    def advance(self, chosen: list[float]) -> tuple[Any, float, str]:
        """The next observation, the reward, and a move's `ending`."""
        raise NotImplementedError

    def situation(self) -> tuple[str, list[float]]:
        """The name of the current state, and the best action in it."""
        return "", []

    def reset(self, *, seed: int | None = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self.rng = np.random.RandomState(seed % 2**32)
        self.age = 0
        return self.begin(), {}

    def scaled(self, action: Any) -> tuple[list[float], bool]:
        """The action, with a Box's bounds scaled to 0 and 1, and whether it lies in the space."""
        given, space = np.asarray(action, float).reshape(-1), self.action_space
        if self.actions["kind"] != "Box":
            sizes = np.reshape(self.actions["n"], -1)
            fits = given.shape == sizes.shape and all(x in range(n) for x, n in zip(given, sizes))
            return given.tolist(), fits
        places = (given - space.low) / (space.high - space.low)
        return places.tolist(), bool(np.all(np.abs(places - 0.5) <= 0.5 + 1e-6))

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        (chosen, fits), (situation, best) = self.scaled(action), self.situation()
        self.age += 1
        observation, reward, ending = self.advance(chosen)
        if "log" in self.task:
            given = np.reshape(action, -1).tolist()
            row = [self.agent, self.age, situation, best, chosen, given, fits, reward, ending]
            self._log = self._log or Path(self.task["log"], uuid.uuid4().hex).open("ab", 0)  # noqa: SIM115
            self._log.write(json.dumps(row).encode() + b"\n")
        return observation, reward, ending == "terminated", ending == "truncated", {}


class WalkWorld(World):
    """Goes through its moves whatever the agent does, so each state's value is known."""

    place = 0

    def observe(self, state: str) -> Any:
        return one_hot([move["state"] for move in self.task["moves"]].index(state))

    def begin(self) -> Any:
        moves = self.task["moves"]
        if not moves[self.place - 1]["ending"]:  # a reset in mid-episode
            self.place = 0
        return self.observe(moves[self.place]["state"])

    def advance(self, chosen: list[float]) -> tuple[Any, float, str]:
        move = self.task["moves"][self.place]
        self.place = (self.place + 1) % len(self.task["moves"])
        ending = move["ending"] or ("truncated" if self.age >= _LONGEST_WALK else "")
        return self.observe(move["following"]), move["reward"], ending


class CueWorld(World):
    """Each step shows a new cue, and pays for the action that belongs to it."""

    def cues(self) -> list[tuple[int, ...]]:
        if self.task.get("shown") in ("image_discrete", "dict_image"):
            return [(band, number) for band in (0, 1) for number in (0, 1)]
        return [(0,), (1,), (2,)]

    def show(self, cue: tuple[int, ...]) -> Any:
        self.cue, shown = cue, self.task.get("shown", "vector")
        if shown == "image_discrete":
            return _image(cue[0]), cue[1]
        if shown == "dict_image":
            return {"cam": _image(cue[0]), "gear": cue[1]}
        if shown == "channels_first":
            return _image(cue[0]).transpose(2, 0, 1)
        return _image(cue[0]) if shown == "image" else one_hot(cue[0])

    def situation(self) -> tuple[str, list[float]]:
        # The best action depends on the sum of a cue's parts, which even a linear head can learn.
        name = "image {} and number {}" if len(self.cue) == 2 else "cue {}"
        return name.format(*self.cue), _BEST[self.task["actions"]][sum(self.cue)]

    def reward(self, chosen: list[float]) -> float:
        misses = np.abs(np.subtract(chosen, self.situation()[1]))
        if self.actions["kind"] == "Box":
            return float(1 - 4 * misses.mean())
        return float(1 - 1.5 * np.mean(misses > 0))

    def begin(self) -> Any:
        cues = self.cues()
        chances = _CUE_CHANCES if len(cues) == 3 else None
        return self.show(cues[self.rng.choice(len(cues), p=chances)])

    def advance(self, chosen: list[float]) -> tuple[Any, float, str]:
        reward = self.reward(chosen)
        return self.begin(), reward, "terminated" if self.age >= _CUE_STEPS else ""


class MemoryWorld(World):
    """An episode shows a cue and then asks for it. The next shows none, and asks for it again."""

    cue, blind = 0, True

    def begin(self) -> Any:
        self.blind = not self.blind
        if self.blind:
            return one_hot(2)
        self.cue = int(self.rng.randint(2))
        return one_hot(self.cue)

    def situation(self) -> tuple[str, list[float]]:
        when = FORGOTTEN if self.blind else REMEMBERED if self.age else SEEN
        return f"cue {self.cue} {when}", [self.cue]

    def advance(self, chosen: list[float]) -> tuple[Any, float, str]:
        ending = "terminated" if self.blind or self.age == 2 else ""
        return one_hot(2), 1.0 if chosen == [self.cue] else -0.5, ending


def world_of(task: Task, agent: str = "") -> Any:
    kinds = {"walk": WalkWorld, "cue": CueWorld, "memory": MemoryWorld}
    return kinds[task["kind"]](task, agent)


def play_episode(env: Any, number: int, start: Any, choose: Callable[[], Any]) -> dict[str, Any]:
    """One episode from the observation `start`, as RLlib's columns."""
    rows: list[dict[str, Any]] = []
    while not (rows and rows[-1]["terminateds"]):
        observation, action = rows[-1]["new_obs"] if rows else start, choose()
        following, reward, *ended, _ = env.step(action)
        row = {"eps_id": number, "t": len(rows), "obs": observation, "actions": action}
        rows.append({**row, "rewards": float(reward), "new_obs": following})
        rows[-1].update(terminateds=any(ended), truncateds=False)
    return {column: np.array([row[column] for row in rows]) for column in rows[0]}
