"""Finds by experiment where each leaf of an observation enters a network."""

from __future__ import annotations

import copy
from typing import Any, Callable, Iterator, List, Mapping, Sequence, Tuple

import numpy as np

from ..envs.gym_api import gym
from ..envs.spaces import draw, part_of, replaced, space_leaves, usable_bounds
from ..protocol import Leaf
from ..protocol.layouts import stated
from .digest import digest
from .layers import Call

#: Takes one observation. Returns the layer calls and the model's output.
Forward = Callable[[Any], Tuple[List[Call], Any]]
#: A model that samples a discrete state inside may need several changes before one shows.
_ATTEMPTS = 24
_OTHER_OBSERVATIONS = 200
_CODES_SHOWN = 6
_ROWS_TRIED = 8


def describe(keys: tuple[Any, ...], leaf: Any) -> Leaf:
    """The facts of a leaf that has not yet been seen to reach any layer."""
    path = "obs" + "".join(f"[{key!r}]" for key in keys)
    shape = [int(size) for size in leaf.shape or ()]
    facts = Leaf(path=path, kind=type(leaf).__name__, shape=shape, dtype=str(leaf.dtype))
    facts["entry"], facts["changes_output"] = None, False
    if isinstance(leaf, gym.spaces.Box):
        ends = np.clip([float(leaf.low.min()), float(leaf.high.max())], -1e30, 1e30)
        facts["kind"], (facts["low"], facts["high"]) = "Box", ends.tolist()
    return facts


def _is_constant(leaf: Any) -> bool:
    if isinstance(leaf, gym.spaces.Box):
        return bool(np.all(leaf.low == leaf.high))
    return isinstance(leaf, gym.spaces.Discrete) and leaf.n == 1


def _changed(one: Any, other: Any) -> Any:
    if one.shape != other.shape:  # as for sequences of two lengths
        return np.ones(one.shape or 1, bool)
    return (one != other) & ~((one != one) & (other != other))  # NaN is no change


class Experiment:
    """Changes one leaf of a fixed observation at a time, and compares the passes.

    With `examples` from the real environment, one of them is the fixed observation. The user's code
    may then refuse an observation that we made up, which counts as no change.
    """

    def __init__(
        self,
        forward: Forward,
        space: Any,
        layouts: Mapping[str, str] | None = None,
        examples: Sequence[Any] = (),
        names: Mapping[Any, str] | None = None,
    ) -> None:
        self.forward, self.space, self.rng = forward, space, np.random.RandomState(0)
        self.layouts, self.examples, self.names = layouts or {}, examples, names
        self.observation = examples[-1] if examples else draw(space, self.rng)
        forward(self.observation)  # a first pass may do more, such as making an initial state
        self.calls, self.output = forward(self.observation)

    def _pass(self, observation: Any) -> tuple[list[Call], Any]:
        """If it makes fewer calls than the fixed observation's pass, that supplies the rest."""
        try:
            calls, output = self.forward(observation)
        except Exception:
            if not self.examples:
                raise
            return self.calls, self.output
        return [*calls, *self.calls[len(calls) :]], output

    def _pass_with(self, keys: tuple[Any, ...], value: Any) -> tuple[list[Call], Any]:
        return self._pass(replaced(self.observation, keys, value))

    def follow_all(self) -> list[Leaf]:
        return [self.follow(*leaf) for leaf in space_leaves(self.space)]

    def _values(self, keys: tuple[Any, ...], leaf: Any) -> Iterator[Any]:
        yield from (draw(leaf, self.rng) for _ in range(_ATTEMPTS))
        yield from (part_of(example, keys) for example in self.examples)

    def follow(self, keys: tuple[Any, ...], leaf: Any) -> Leaf:
        facts = describe(keys, leaf)
        if layout := stated(self.layouts, keys):
            facts["layout"] = layout
        if _is_constant(leaf):
            return {**facts, "constant": True}
        reached: list[int] = []  # the indices of the calls whose input the leaf changes
        usual = digest(part_of(self.observation, keys))
        for value in self._values(keys, leaf):
            if digest(value) == usual:
                continue
            calls, output = self._pass_with(keys, value)
            pairs = enumerate(zip(self.calls, calls))
            reached = reached or [i for i, (a, b) in pairs if _changed(a.given, b.given).any()]
            if _changed(np.asarray(self.output), np.asarray(output)).any():
                facts["changes_output"] = True
                break
        if not reached:
            return {**facts, "direct": True} if facts["changes_output"] else facts
        facts["changes_output"] = facts["changes_output"] or self._matters_elsewhere(keys, leaf)
        index, entry = reached[0], self.calls[reached[0]]
        width = int(entry.given.shape[entry.channel_axis])
        facts["entry"] = {"kind": entry.kind, "channel_axis": entry.channel_axis, "width": width}
        facts["route"] = [
            [call.kind, list(call.given.shape[1:]), list(call.returned.shape[1:])]
            for call in (self.calls[i] for i in reached)
        ]
        if self.names is not None:
            facts["layers"] = [self.names.get(self.calls[i].layer, "") for i in reached]
        if isinstance(leaf, (gym.spaces.Discrete, gym.spaces.MultiDiscrete)):
            facts["codes"] = list(self._codes(keys, leaf, index))
        elif isinstance(leaf, gym.spaces.Box) and len(leaf.shape) > 1:
            facts["axes"] = self._layout(keys, leaf, index)
        return facts

    def _matters_elsewhere(self, keys: tuple[Any, ...], leaf: Any) -> bool:
        """A model that samples a discrete state may hide a change, so try other observations."""
        for _ in range(_OTHER_OBSERVATIONS):
            one = draw(self.space, self.rng)
            other = replaced(one, keys, draw(leaf, self.rng))
            outputs = [self._pass(each)[1] for each in (one, other)]
            refused = any(output is self.output for output in outputs)
            if not refused and _changed(*map(np.asarray, outputs)).any():
                return True
        return False

    def _codes(self, keys: tuple[Any, ...], leaf: Any, index: int) -> Iterator[list[list[float]]]:
        """How each value of each component is encoded: the first layer's inputs that vary."""
        single = isinstance(leaf, gym.spaces.Discrete)
        sizes = np.asarray(leaf.n if single else leaf.nvec)
        lowest = np.zeros_like(sizes) + getattr(leaf, "start", 0)
        for component in list(np.ndindex(*sizes.shape))[:_CODES_SHOWN]:
            rows = []
            for offset in range(min(int(sizes[component]), _CODES_SHOWN)):
                value = np.array(lowest, leaf.dtype)
                value[component] += offset
                calls, _ = self._pass_with(keys, int(value) if single else value)
                rows.append(calls[index].given.ravel())
            table = np.array(rows)
            yield table[:, _changed(table, table[[0] * len(table)]).any(axis=0)].tolist()

    def _layout(self, keys: tuple[Any, ...], leaf: Any, index: int) -> list[int | None]:
        """Which axis of the entry layer's input each axis of the leaf lands on."""
        low, high = (np.asarray(bound, leaf.dtype) for bound in usable_bounds(leaf))
        all_low = self._pass_with(keys, low)[0][index].given

        def place(element: tuple[int, ...]) -> Any:
            """The first input of the entry layer that this element changes, if there is one."""
            one_high = copy.deepcopy(low)
            one_high[element] = high[element]
            calls, _ = self._pass_with(keys, one_high)
            found = np.argwhere(_changed(all_low, calls[index].given))
            return found[0] if len(found) else None

        # Start at the corner, or further in if the model crops the image.
        for margins in ([0] * len(leaf.shape), [size // 4 for size in leaf.shape]):
            if (origin := place(tuple(margins))) is not None:
                break
        axes: list[int | None] = []
        for axis, size in enumerate(leaf.shape):
            lands = None
            # A model that shrinks the image may skip its last rows.
            for at in range(size - 1 - margins[axis], margins[axis], -1)[:_ROWS_TRIED]:
                far = place((*margins[:axis], at, *margins[axis + 1 :]))
                if origin is not None and far is not None:
                    lands = int(next(iter(np.flatnonzero(far != origin)), -1))
                    break
            axes.append(lands)
        return axes
