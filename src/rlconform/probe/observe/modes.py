"""Compares a model's forward passes for acting and for training."""

from __future__ import annotations

import contextlib
import traceback
from pathlib import Path
from typing import Any, Callable, Iterator

import numpy as np
import torch
from torch import nn

from ..protocol.setups import Behaviour
from ..runtime.exceptions import from_package

#: A small dropout may drop nothing in one pass.
_SEEDS = 8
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


class WithoutDropout(getattr(torch.overrides, "TorchFunctionMode", contextlib.nullcontext)):  # type: ignore[misc]
    """In this context no call of a dropout has an effect, whether a layer makes it or not."""

    #: The file and line of the latest call that would have had one.
    place = ""

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if not (args and "dropout" in getattr(function, "__name__", "")):
            return function(*args, **kwargs or {})
        if not torch.equal(function(args[0].clone(), *args[1:], **kwargs or {}), args[0]):
            callers = (
                (from_package(f.filename), f.lineno) for f in traceback.extract_stack()[-2::-1]
            )
            file, line = next(caller for caller in callers if not caller[0].startswith("torch/"))
            self.place = f"{Path(file).name}:{line}"
        return args[0]


def dropout_in(forward: Callable[[int], Any]) -> str:
    """The place of a dropout that changes the array which `forward` returns for a seed, if any."""
    for seed in range(_SEEDS):
        with (switch := WithoutDropout()):
            without = forward(seed)
        if switch.place and not np.array_equal(forward(seed), without, equal_nan=True):
            return switch.place
    return ""


def difference(ours: Any, theirs: Any) -> Any:
    """Of two tensors. It is infinite where only one of them holds a NaN."""
    return (ours - theirs).masked_fill(ours.isnan() != theirs.isnan(), float("inf"))


def log_prob_difference(ours: Any, theirs: Any) -> Any:
    """Relative to `ours` where that is large, because its rounding error grows with it."""
    return difference(ours, theirs) / ours.abs().nan_to_num().clamp(1, 1e3)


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
