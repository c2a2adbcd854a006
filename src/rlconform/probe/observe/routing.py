"""Finds by experiment where each leaf of an observation enters a network."""

from __future__ import annotations

import copy
import functools
import operator
from typing import Any, Callable, Iterator, List, Tuple

import numpy as np

from ..envs.gym_api import gym
from ..envs.spaces import draw, usable_bounds
from ..protocol import Leaf, leaves
from .layers import Call

#: One observation in; the layer calls and the model's output out.
Forward = Callable[[Any], Tuple[List[Call], Any]]
#: A model that samples a discrete state inside may need several changes before one shows.
_ATTEMPTS = 24
_OTHER_OBSERVATIONS = 200
_CODES_SHOWN = 6


def describe(keys: tuple[Any, ...], leaf: Any) -> Leaf:
    path = "obs" + "".join(f"[{key!r}]" for key in keys)
    shape = [int(size) for size in leaf.shape]
    return {"path": path, "kind": type(leaf).__name__, "shape": shape, "dtype": str(leaf.dtype)}


def _replaced(observation: Any, keys: tuple[Any, ...], value: Any) -> Any:
    if not keys:
        return value
    changed = list(observation) if isinstance(observation, tuple) else dict(observation)
    changed[keys[0]] = _replaced(observation[keys[0]], keys[1:], value)
    return tuple(changed) if isinstance(observation, tuple) else changed


def _changed(one: Any, other: Any) -> Any:
    return (one != other) & ~((one != one) & (other != other))  # NaN is no change


class Experiment:
    """Changes one leaf of a fixed observation at a time, and compares the passes."""

    def __init__(self, forward: Forward, space: Any) -> None:
        self.forward, self.space, self.rng = forward, space, np.random.RandomState(0)
        self.observation = draw(space, self.rng)
        forward(self.observation)  # a first pass may do more, such as making an initial state
        self.calls, self.output = forward(self.observation)

    def _with(self, keys: tuple[Any, ...], value: Any) -> tuple[list[Call], Any]:
        return self.forward(_replaced(self.observation, keys, value))

    def follow_all(self) -> list[Leaf]:
        found = leaves(self.space, lambda space: getattr(space, "spaces", None))
        return [self.follow(*leaf) for leaf in found]

    def follow(self, keys: tuple[Any, ...], leaf: Any) -> Leaf:
        facts: Leaf = {**describe(keys, leaf), "entry": None, "changes_output": False}
        reached: list[int] = []
        usual = functools.reduce(operator.getitem, keys, self.observation)
        for _ in range(_ATTEMPTS):
            if np.array_equal(value := draw(leaf, self.rng), usual):
                continue
            calls, output = self._with(keys, value)
            pairs = enumerate(zip(self.calls, calls))
            reached = reached or [i for i, (a, b) in pairs if _changed(a.given, b.given).any()]
            if _changed(np.asarray(self.output), np.asarray(output)).any():
                facts["changes_output"] = True
                break
        if not reached:
            return facts
        facts["changes_output"] = facts["changes_output"] or self._matters_elsewhere(keys, leaf)
        index, entry = reached[0], self.calls[reached[0]]
        width = int(entry.given.shape[entry.channel_axis])
        facts["entry"] = {"kind": entry.kind, "channel_axis": entry.channel_axis, "width": width}
        facts["route"] = [
            [call.kind, list(call.given.shape[1:]), list(call.returned.shape[1:])]
            for call in (self.calls[i] for i in reached)
        ]
        if isinstance(leaf, (gym.spaces.Discrete, gym.spaces.MultiDiscrete)):
            facts["codes"] = list(self._codes(keys, leaf, index))
        elif isinstance(leaf, gym.spaces.Box) and len(leaf.shape) > 1:
            facts["axes"] = self._layout(keys, leaf, index)
        return facts

    def _matters_elsewhere(self, keys: tuple[Any, ...], leaf: Any) -> bool:
        """A model that samples a discrete state may hide a change, so try other observations."""
        for _ in range(_OTHER_OBSERVATIONS):
            one = draw(self.space, self.rng)
            other = _replaced(one, keys, draw(leaf, self.rng))
            if _changed(*(np.asarray(self.forward(each)[1]) for each in (one, other))).any():
                return True
        return False

    def _codes(self, keys: tuple[Any, ...], leaf: Any, index: int) -> Iterator[list[list[float]]]:
        """For each component, a row for each value: the entry layer's inputs that vary."""
        single = isinstance(leaf, gym.spaces.Discrete)
        sizes = np.asarray(leaf.n if single else leaf.nvec)
        lowest = np.zeros_like(sizes) + getattr(leaf, "start", 0)
        for component in list(np.ndindex(*sizes.shape))[:_CODES_SHOWN]:
            rows = []
            for offset in range(min(int(sizes[component]), _CODES_SHOWN)):
                value = np.array(lowest, leaf.dtype)
                value[component] += offset
                calls, _ = self._with(keys, int(value) if single else value)
                rows.append(calls[index].given.ravel())
            table = np.array(rows)
            yield table[:, _changed(table, table[0]).any(axis=0)].tolist()

    def _layout(self, keys: tuple[Any, ...], leaf: Any, index: int) -> list[int | None]:
        """Which axis of the entry layer's input each axis of the leaf lands on."""
        low, high = (np.asarray(bound, leaf.dtype) for bound in usable_bounds(leaf))
        dark = self._with(keys, low)[0][index].given

        def place(element: tuple[int, ...]) -> Any:
            lit = copy.deepcopy(low)
            lit[element] = high[element]
            found = np.argwhere(_changed(dark, self._with(keys, lit)[0][index].given))
            return found[0] if len(found) else None

        corner = (0,) * len(leaf.shape)
        origin, axes = place(corner), []
        for axis, size in enumerate(leaf.shape):
            far = place((*corner[:axis], size - 1, *corner[axis + 1 :])) if size > 1 else None
            moved = [] if origin is None or far is None else np.flatnonzero(far != origin)
            axes.append(int(moved[0]) if len(moved) else None)
        return axes
