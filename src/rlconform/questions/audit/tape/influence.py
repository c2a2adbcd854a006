"""Finds the rows of an update that a change of the tape has moved.

A row is one sample's way through one linear layer. The twins never change their weights, so a
row's gradient moves only if the changed numbers enter that sample's loss. That needs no knowledge
of which network is the critic.
"""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

from rlconform.questions.audit.tape.twins import Play, Recording, Twin, Unanswerable

if TYPE_CHECKING:
    from numpy import ndarray

#: Arrays with a truth value or a number for each row.
Rows: TypeAlias = "ndarray"
Sizes: TypeAlias = "ndarray"
_UPDATE, _LAYER, _INPUT, _GRADIENT = 0, 1, 3, 4
#: A smaller change, relative to the layer's largest gradient, is float32's rounding.
_ROUNDING = 2e-6
#: An observation's effect counts from this part of what an ordinary bootstrap has. The rounding in
#: a distributional critic's projection stays below it.
_PART_OF_A_BOOTSTRAP = 0.02
#: The part of a layer's rows that a change of the first steps must leave alone.
_LEFT_ALONE = 0.2


def _are_equal(one: "ndarray", other: "ndarray") -> bool:
    return one.shape == other.shape and bool((one == other).all())


def is_identical(one: Recording, other: Recording) -> bool:
    return _are_equal(one.rows, other.rows) and _are_equal(one.gradients, other.gradients)


class Influences:
    """Each `change` is played once, when it is first asked for, and compared with the baseline."""

    def __init__(self, play: Play, twin: Twin) -> None:
        self._play, self.baseline = play, play(twin)
        self.twin = replace(twin, updates=self.baseline.notes["recorded"], surveys=False)
        self._played: dict[str, Recording] = {}
        self._rows = self.baseline.rows
        if not len(self._rows):
            raise Unanswerable("no gradient passes through a linear layer")
        self._layer = self._rows[:, _LAYER].astype(int)
        self.learnt_from = self._rows[:, _GRADIENT] != 0

    def played(self, change: str) -> Recording:
        if change not in self._played:
            self._played[change] = self._play(replace(self.twin, change=change))
        return self._played[change]

    def _largest(self, sizes: Sizes) -> Sizes:
        """For each row, the largest of `sizes` in its layer."""
        import numpy as np

        largest = np.zeros(self._layer.max() + 1)
        np.maximum.at(largest, self._layer, np.abs(sizes))
        return largest[self._layer]

    def _difference(self, change: str, column: int) -> Sizes:
        rows = self.played(change).rows
        if not _are_equal(rows[:, :_INPUT], self._rows[:, :_INPUT]):
            raise Unanswerable("the sizes of its batches depend on the numbers that it is shown")
        sizes = abs(rows[:, column] - self._rows[:, column])
        return sizes * (sizes > _ROUNDING * self._largest(self._rows[:, column]))

    def new_inputs(self, change: str) -> Rows:
        return self._difference(change, _INPUT) > 0

    def _effect(self, change: str) -> Sizes:
        """How far the gradient has moved, in the rows whose own input is as it was."""
        return self._difference(change, _GRADIENT) * ~self.new_inputs(change)

    def moved_by_reward(self, change: str) -> Rows:
        return self._effect(change) > 0

    def moved_by_observation(self, change: str) -> Rows:
        return self._effect(change) > self._least_effect

    @cached_property
    def _least_effect(self) -> Sizes:
        return _PART_OF_A_BOOTSTRAP * self._largest(self._effect("inner observations"))

    def layers(self, rows: Rows) -> set[int]:
        return set(self._layer[rows].tolist())

    def separable(self, change: str) -> set[int]:
        """The layers in which a change of the first steps leaves the later ones alone.

        This control fails under a running normaliser, and under a statistic of the whole batch.
        """
        import numpy as np

        changed = self.new_inputs(change) | (self._difference(change, _GRADIENT) > 0)
        found = set()
        for layer in self.layers(changed & self.learnt_from):
            rows = (self._layer == layer) & self.learnt_from
            updates, moved = self._rows[rows, _UPDATE], changed[rows]
            beside = moved[np.isin(updates, updates[moved])]
            is_online = len(updates) == len(set(updates))
            if moved.mean() <= 1 - _LEFT_ALONE and (is_online or beside.mean() <= 1 - _LEFT_ALONE):
                found.add(layer)
        return found
