"""Finds a softmax of a layer's output that runs over the rows of its batch."""

from __future__ import annotations

import collections
from typing import Any

import torch

from .. import facts
from ..facts import where
from .events import Counts, key_of, on

#: The shapes of the latest outputs of layers.
_outputs: collections.deque[Any] = collections.deque(maxlen=12)
_found: dict[Any, dict[str, Any]] = {}
_seen = 0


@on("layer")
def _layer(given: Any, weight: Any, result: Any) -> None:
    _outputs.append(result.shape)


def _note(shape: Any, dim: int) -> None:
    at = where()
    widths = Counts.action_widths
    of_actions = not widths or bool(widths.intersection(shape[dim + 1 :]))
    _found.setdefault(key_of(at), {"at": at, "shape": shape, "dim": dim, "of_actions": of_actions})


@on("softmax", "log_softmax", "gumbel_softmax")
def _softmax(args: Any, kwargs: Any, result: Any) -> None:
    global _seen
    _seen += 1
    shape = result.shape
    dim = kwargs.get("dim", kwargs.get("axis", args[1] if len(args) > 1 else None))
    if len(shape) < 2 or shape[-1] == 1:
        return
    dim = int(len(shape) != 3) if dim is None else dim % len(shape)  # torch's rule for no `dim`
    is_output = any(out[0] == shape[0] and out.numel() == shape.numel() for out in _outputs)
    is_policy = shape in _outputs and shape[-1] in Counts.action_widths
    if (dim == 0 and is_output) or (dim < len(shape) - 1 and len(shape) == 3 and is_policy):
        _note(shape, dim)


@on("logsumexp")
def _normalised_by_torch(args: Any, kwargs: Any, result: Any) -> None:
    """`Categorical(logits=...)` takes its softmax in this way."""
    global _seen
    _seen += 1


@on("div")
def _divided(args: Any, kwargs: Any, result: Any) -> None:
    """A softmax that is written by hand."""
    shape: Any = getattr(result, "shape", ())
    fits = len(shape) == 2 and min(shape) > 1 and shape[1] in Counts.action_widths
    if fits and shape in _outputs and isinstance(args[-1], torch.Tensor) and result.min() > 0:
        columns, total, rows = (
            bool((sums - 1).abs().max() < 1e-4)
            for sums in (result.sum(0), result.sum(), result.sum(1))
        )
        if (columns or total) and not rows:
            _note(shape, 0)


@on("report")
def _report() -> None:
    facts.tell("softmax", seen=_seen, found=list(_found.values()))
