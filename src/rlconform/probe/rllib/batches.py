"""Batches of observations, as a library's model takes them and as a bare network does."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np
import torch
import tree
from ray.rllib.utils.spaces.space_utils import flatten_space

from ..envs.spaces import draw

_DISTINCT_ROWS = 16


def draw_rows(space: Any, batch: int) -> list[Any]:
    rng = np.random.RandomState(0)
    rows = [draw(space, rng) for _ in range(min(batch, _DISTINCT_ROWS))]
    return [rows[number % len(rows)] for number in range(batch)]


def stacked(rows: Sequence[Any], device: str) -> Any:
    return tree.map_structure(lambda *leaf: torch.as_tensor(np.stack(leaf), device=device), *rows)


def bare_inputs(space: Any, rows: Sequence[Any], device: str) -> list[Any]:
    """One tensor for each leaf, ready for its first layer."""
    inputs = []
    for leaf, values in zip(flatten_space(space), tree.flatten(stacked(rows, device))):
        if hasattr(leaf, "n"):
            values = torch.nn.functional.one_hot(values, int(leaf.n))
        inputs.append(values.float().permute(0, 3, 1, 2) if values.dim() == 4 else values.float())
    return inputs
