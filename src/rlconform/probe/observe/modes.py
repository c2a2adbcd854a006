"""Lets a model's passes for acting and for training be compared."""

from __future__ import annotations

import contextlib
from typing import Any, Iterator

from torch import nn

_BY_DESIGN = (nn.modules.dropout._DropoutNd, nn.modules.batchnorm._BatchNorm)


@contextlib.contextmanager
def held_still(module: Any) -> Iterator[list[str]]:
    """Dropout and batch normalisation are meant to act otherwise in training."""
    layers = [
        layer
        for layer in module.modules()
        if isinstance(layer, _BY_DESIGN) or (isinstance(layer, nn.RNNBase) and layer.dropout)
    ]
    layers += [part for part in module.modules() if isinstance(part, nn.MultiheadAttention)]
    hooks = [layer.register_forward_pre_hook(_set_to_evaluate) for layer in layers]
    try:
        yield sorted({type(layer).__name__ for layer in layers})
    finally:
        for hook in hooks:
            hook.remove()


def _set_to_evaluate(layer: Any, _: Any) -> None:
    layer.training = False
