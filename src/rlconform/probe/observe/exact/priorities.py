"""Prioritised replay (Schaul et al. 2016): a row's weight follows from its last TD error."""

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
    if not (replay and replay.priority_exponent):
        return
    errors: dict[Any, float] = {}
    for update, steps in zip(recording.updates, found):
        if not isinstance(rule := update.rule.making(mistakes), DQN) or rule.atoms > 1:
            return
        last = np.array([errors.get(step.key, 0) if step else 0 for step in steps])
        if (known := last > _LEAST_ERROR).sum() > 1:
            weights = update.batch.weights.numpy()[known]
            right = last[known] ** -replay.priority_exponent
            where = f"update {update.number}, as shares of the first row's"
            usual = {"the priorities are never updated": np.ones(len(right))}
            shares = weights / weights[0], right / right[0]
            tally.compare("importance weights", where, *shares, usual.copy)
        recording.load(update.weights, rule.training_mode, rule.target_training_mode)
        latest = rule.td_errors(recording.training.networks, update.batch).tolist()
        errors.update({step.key: error for step, error in zip(steps, latest) if step})
