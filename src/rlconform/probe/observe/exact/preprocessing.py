"""References for what lies between an environment and a policy: normalisers and frame stacks."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from ...envs.numbered import Step, by_episode, mapped


class Moments:
    """The mean and the variance of all rows so far, after a first guess of 0 and 1."""

    def __init__(self, prior: float = 1e-4) -> None:
        self.count, self._sum, self._squares = prior, 0.0, prior

    def add(self, rows: Any) -> None:
        rows = np.asarray(rows, float)
        self.count += len(rows)
        self._sum, self._squares = self._sum + rows.sum(0), self._squares + (rows**2).sum(0)

    @property
    def mean(self) -> Any:
        return self._sum / self.count

    @property
    def variance(self) -> Any:
        return self._squares / self.count - self.mean**2

    def scaled(self, value: Any) -> Any:
        return value / np.sqrt(self.variance + 1e-8)

    def standardised(self, value: Any) -> Any:
        return self.scaled(value - self.mean)


def changed(steps: list[Step], change: Any) -> list[Step]:
    """The steps with a function applied to both of their observations."""
    return [
        s._replace(observation=change(s.observation), following=change(s.following)) for s in steps
    ]


def changed_by_episode(steps: list[Step], change: Callable[[list[Any]], list[Any]]) -> list[Step]:
    """`change` takes all observations of one episode, and gives them as they should be seen."""
    new = {}
    for episode in by_episode(steps):
        seen = change([episode[0].observation, *(step.following for step in episode)])
        for step, now, then in zip(episode, seen, seen[1:]):
            new[step.key] = step._replace(observation=now, following=then)
    return [new[step.key] for step in steps]


def with_frames(steps: list[Step], count: int) -> list[Step]:
    """Each observation becomes the last `count` of its episode along the last axis, or zeros."""

    def stacks(frames: list[Any]) -> list[Any]:
        padded = [mapped(np.zeros_like, frames[0])] * (count - 1) + frames
        return [
            mapped(lambda *parts: np.concatenate(parts, -1), *padded[n : n + count])
            for n in range(len(frames))
        ]

    return changed_by_episode(steps, stacks)
