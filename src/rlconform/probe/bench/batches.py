"""Batches of observations, as a library's model takes them and as a bare network does."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np
import torch

from ..envs.spaces import draw, part_of, space_leaves

_DISTINCT_ROWS = 16


def draw_rows(space: Any, batch: int) -> list[Any]:
    rng = np.random.RandomState(0)
    rows = [draw(space, rng) for _ in range(min(batch, _DISTINCT_ROWS))]
    return [rows[number % len(rows)] for number in range(batch)]


def stacked(rows: Sequence[Any], device: str) -> Any:
    first = rows[0]
    if isinstance(first, dict):
        return {key: stacked([row[key] for row in rows], device) for key in first}
    if isinstance(first, tuple):
        return tuple(stacked(parts, device) for parts in zip(*rows))
    return torch.as_tensor(np.stack(rows), device=device)


def bare_inputs(space: Any, rows: Sequence[Any], device: str) -> list[Any]:
    """One tensor for each leaf, ready for its first layer."""
    inputs, batch = [], stacked(rows, device)
    for keys, leaf in space_leaves(space):
        values = part_of(batch, keys)
        if hasattr(leaf, "n"):
            values = torch.nn.functional.one_hot(values, int(leaf.n))
        inputs.append(values.float().permute(0, 3, 1, 2) if values.dim() == 4 else values.float())
    return inputs
