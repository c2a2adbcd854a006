"""Prioritised replay (Schaul et al. 2016): a row's weight follows from its last TD error.

A new step has the highest error so far, or 1.
"""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np
import torch

from ..rules.q_learning import DQN
from .recording import Recording
from .rows import Found
from .tally import Tally

#: A smaller error is not far enough above the constant that a library adds to each.
_LEAST_ERROR = 0.01


@torch.no_grad()
def compare_priorities(
    recording: Recording, found: Found, mistakes: Sequence[str], tally: Tally
) -> None:
    """Weights are known only up to a factor, so each is compared with its batch's first."""
    replay = recording.training.replay
    if not (exponent := replay and replay.priority_exponent):
        return
    errors: dict[Any, float] = {}
    trained: set[Any] = set()
    highest = 1.0
    for update, steps in zip(recording.updates, found):
        if not isinstance(rule := update.rule.with_mistakes(mistakes), DQN) or rule.atoms > 1:
            return
        for new in recording.training.handed_over(recording.steps[: update.taken]):
            errors.setdefault(new.key, highest)
        last = np.array([errors.get(step.key, 0) if step else 0 for step in steps])
        is_trained = np.array([bool(step and step.key in trained) for step in steps])
        if (known := last > _LEAST_ERROR).sum() > 1:
            usual = {
                "the priorities are never updated": last**0,
                "new steps do not get the highest priority so far": np.where(is_trained, last, 1),
            }
            usual = {name: _shares(one[known] ** -exponent) for name, one in usual.items()}
            where = f"update {update.number}, as shares of the first row's"
            weights = _shares(update.batch.weights.numpy()[known])
            right = _shares(last[known] ** -exponent)
            tally.compare("importance weights", where, weights, right, usual)
        recording.load(update.weights, rule.training_mode, rule.target_training_mode)
        latest = rule.td_errors(recording.training.networks, update.batch).tolist()
        errors.update({step.key: error for step, error in zip(steps, latest) if step})
        trained.update(step.key for step in steps if step)
        highest = max(highest, *latest)


def _shares(weights: Any) -> Any:
    return weights / weights[0]
