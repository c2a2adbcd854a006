"""Compares a policy's log-probabilities with how often it draws its actions.

For a true density p, the mean of 1 / p over the draws in a box estimates the box's volume. Two
boxes are compared, so that a constant which the log-probabilities leave out does not matter.
"""

from __future__ import annotations

import numpy as np
import numpy.typing as npt

from ...protocol.scripted import Density

DRAWS = 20_000
#: The outer box holds this share of the draws, or more. The inner one has a third of its middle.
_SHARE, _MOST_PER_AXIS = 0.4, 0.9
_LEAST_WIDTH, _LEAST_DRAWS = 1e-3, 100


def compare(actions: npt.ArrayLike, log_probs: npt.ArrayLike) -> Density | None:
    """None if the draws are too few or too close together."""
    log_probs = np.asarray(log_probs, float).ravel()
    actions = np.asarray(actions, float).reshape(len(log_probs), -1)
    tail = (1 - max(_SHARE ** (1 / actions.shape[1]), _MOST_PER_AXIS)) / 2
    low, high = np.quantile(actions, [tail, 1 - tail], axis=0)
    left, right = np.quantile(actions[:, 0], [1 / 3, 2 / 3])
    inside = ((low < actions) & (actions < high)).all(1)
    middle = inside & (left < actions[:, 0]) & (actions[:, 0] < right)
    regions = [(middle, right - left), (inside & ~middle, high[0] - low[0] - (right - left))]
    if any(rows.sum() < _LEAST_DRAWS or not width > _LEAST_WIDTH for rows, width in regions):
        return None
    volumes, variance = [], 0.0
    for rows, width in regions:
        weights = np.exp(log_probs[inside].max() - log_probs[rows])
        volumes.append(weights.sum() / width)
        variance += (weights**2).sum() / weights.sum() ** 2
    excess = float(np.log(volumes[1] / volumes[0]))
    return Density(draws=len(actions), excess=excess, error=float(variance**0.5))
