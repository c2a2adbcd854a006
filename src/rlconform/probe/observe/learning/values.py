"""Reads a critic's values while it learns a walk."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...envs.probe_environments import WIDTH, one_hot
from ...protocol import Recipe
from ...protocol.learning import GAMMA, VALUE_TOLERANCE, Estimates, Move, Values
from ..digest import digests
from .training import start_training

#: A training may stop once its values have been right in two windows of this part of its budget.
_WINDOW = 1 / 16
#: A training that uses its whole budget is read over two longer windows.
_LAST_WINDOW = 1 / 4
#: Where no value lies further than this from its target, each is close to the right one.
_CONSISTENT = 0.9 * (1 - GAMMA) * VALUE_TOLERANCE


def _untrained(before: dict[str, Any], after: dict[str, Any], states: list[str]) -> list[str]:
    """The states whose input weights have not moved. Being one-hot, each has its own.

    An input layer is known by its width, which is one more where a critic takes an action too.
    """
    moved = np.zeros(WIDTH, bool)
    for name, old in before.items():
        for axis, size in enumerate(old.shape if old.ndim == 2 else ()):
            if size in (WIDTH, WIDTH + 1):
                moved |= (after[name] != old).any(axis=1 - axis)[:WIDTH]
    return [state for state, did in zip(states, moved) if not did] if moved.any() else []


def _errors(moves: list[Move], values: Any, bonus: Any) -> Any:
    """Each state's temporal-difference error."""
    worth = dict(zip((move["state"] for move in moves), values + bonus))
    targets = [
        move["reward"] + GAMMA * worth[move["following"]] * (move["ending"] != "terminated")
        for move in moves
    ]
    return values - targets


def learn(recipe: Recipe, seed: int, steps: int) -> Values:
    with start_training(recipe, seed) as training:
        tasks = [training.task, *filter(None, [training.task.get("second")])]
        states = [move["state"] for move in training.task["moves"]]
        observations = np.stack([one_hot(index) for index in range(len(states))])
        policies = range(len(tasks))

        def read() -> Any:
            """An array with the axes: policy, value (0) or entropy bonus (1), and state."""
            return np.array(
                [training.agent.value(observations, policy) for policy in policies], float
            )

        initial, before = read(), [training.weights(policy) for policy in policies]
        targets = [digests(training.weights(policy, targets=True)) for policy in policies]
        readings: dict[int, Any] = {}

        def windows(length: float) -> list[Any]:
            """The mean reading in each of the last two windows of so many steps, if it has any."""
            now = training.progress["steps"]
            parts = [
                [found for at, found in readings.items() if 0 <= end - at < length]
                for end in (now - length, now)
            ]
            return [np.mean(part, axis=0) for part in parts if part]

        def right() -> bool:
            last = windows(_WINDOW * steps)
            return len(last) == 2 and all(
                np.abs(_errors(task["moves"], *window[policy])).max() < _CONSISTENT
                for window in last
                for policy, task in enumerate(tasks)
            )

        def steady() -> bool:
            """Whether the values have moved a long way, and have settled on clearly wrong ones."""
            last, left = windows(2 * _WINDOW * steps), 1 - training.progress["steps"] / steps
            if left > 0.5 or len(last) < 2:
                return False
            pace = np.abs(last[1] - last[0])[:, 0].max()
            travelled = np.abs(last[1] - initial)[:, 0].max()
            errors = [np.abs(_errors(task["moves"], *now)) for task, now in zip(tasks, last[1])]
            # An error that is near the tolerance gets the rest of the budget.
            wrong = np.max(errors) > 3 * VALUE_TOLERANCE
            return bool(wrong and pace < VALUE_TOLERANCE / 3 and travelled > 10 * VALUE_TOLERANCE)

        def enough() -> bool:
            readings[training.progress["steps"]] = read()
            return right() or steady()

        training.train(steps, enough)
        last = windows(steps * (_WINDOW if right() else 2 * _WINDOW if steady() else _LAST_WINDOW))
        earlier, later = [initial, initial, *last][-2:]

        def by_state(numbers: Any) -> dict[str, float]:
            return dict(zip(states, numbers.tolist()))

        found = [
            Estimates(
                initial=by_state(initial[policy, 0]),
                earlier=by_state(earlier[policy, 0]),
                later=by_state(later[policy, 0]),
                bonus=by_state(later[policy, 1]),
                untrained=_untrained(before[policy], training.weights(policy), states),
                targets_stood_still=bool(targets[policy])
                and targets[policy] == digests(training.weights(policy, targets=True)),
            )
            for policy in policies
        ]
    return {**training.progress, "agents": found}
