"""Compares a model's forward passes for acting and for training."""

from __future__ import annotations

import contextlib
from typing import Any, Iterator

from torch import nn

from ..protocol.setups import Behaviour

_BY_DESIGN = (nn.modules.dropout._DropoutNd, nn.modules.batchnorm._BatchNorm, nn.MultiheadAttention)


@contextlib.contextmanager
def without_training_noise(module: Any) -> Iterator[list[str]]:
    """Keeps dropout and batch normalisation in evaluation mode. Yields those layers' classes."""
    layers = [
        layer
        for layer in module.modules()
        if isinstance(layer, _BY_DESIGN) or (isinstance(layer, nn.RNNBase) and layer.dropout)
    ]
    with contextlib.ExitStack() as hooks:
        for layer in layers:
            hooks.callback(layer.register_forward_pre_hook(_set_to_evaluate).remove)
        yield sorted({type(layer).__name__ for layer in layers})


def _set_to_evaluate(layer: Any, _: Any) -> None:
    layer.training = False


def log_prob_difference(ours: Any, theirs: Any) -> Any:
    """Relative to `ours` where that is large, because its rounding error grows with it."""
    return (ours - theirs) / ours.abs().clamp(1, 1e3)


def note_gap(facts: Behaviour, one: str, other: str, found: tuple[str, float] | None) -> None:
    """Keeps the largest difference between two passes. `found` is the measure and the size."""
    if found is None:
        return
    measure, size = found[0], min(found[1], 1e30)
    same = [g for g in facts["gaps"] if (g["one"], g["other"]) == (one, other)]
    if not same:
        facts["gaps"].append({"one": one, "other": other, "measure": measure, "size": size})
    elif size > same[0]["size"]:
        same[0].update({"measure": measure, "size": size})
