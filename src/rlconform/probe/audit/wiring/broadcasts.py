"""Finds a column that meets a row, as (N, 1) with (N,), and follows the result to a loss."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch

from .. import facts
from ..facts import where
from .events import key_of, on
from .graph import Graph, Labels, tensors_in

_LOSSES = {"mse_loss", "smooth_l1_loss", "huber_loss", "l1_loss"}
_SUMS = {"add", "sub", "rsub", "subtract", "add_", "sub_"}
_PRODUCTS = {"mul", "div", "multiply", "true_divide", "mul_", "div_"}
_PAIRWISE = _LOSSES | _SUMS | _PRODUCTS | {"min", "max", "minimum", "maximum", "where"}
#: After only these, the mean of a sum of a column and a row is still the sum of their means.
_HARMLESS = _SUMS | {
    *("mean", "sum", "neg", "__neg__", "view", "reshape", "flatten", "squeeze", "unsqueeze"),
    *("to", "float", "clone", "detach", "stack", "cat"),
}
#: These show that the matrix of all pairs is wanted.
_USE_PAIRS = {
    *("linear", "matmul", "__matmul__", "mm", "bmm", "einsum", "softmax", "log_softmax"),
    *("logsumexp", "cross_entropy", "diag", "diagonal", "triu", "tril", "sort", "topk"),
    *("zeros_like", "ones_like", "masked_fill", "fill_diagonal_", "index_add_", "scatter_add_"),
}


class _Broadcast(NamedTuple):
    at: dict[str, Any]
    shapes: list[list[int]]
    rows: int
    #: Whether a row's value has been combined with another row's in a way that a mean cannot undo.
    mixes: bool


_labels: Labels[_Broadcast] = Labels()
_found: dict[Any, _Broadcast] = {}
_losses = 0
_operations_seen = False


def _is_grid(tensor: Any) -> bool:
    """Whether it is evenly spaced, like a distribution's atoms, which may be as many as rows."""
    if tensor.requires_grad or tensor.numel() < 3:
        return False
    gaps = tensor.flatten().double().diff()
    return bool(gaps[0] != 0 and torch.allclose(gaps, gaps[0], rtol=1e-3))


def _new_broadcast(name: str, args: Any) -> _Broadcast | None:
    given = [one for one in args[:3] if isinstance(one, torch.Tensor) and one.numel() > 1]
    if len(given) < 2:
        return None
    a, b = sorted(given[-2:], key=lambda tensor: (tensor.numel(), tensor.dim()))
    rows = a.numel()
    if a.shape == b.shape:
        return None
    if rows == b.numel():
        # With the batch first in both, as in a quantile loss, the pairs are within each row.
        crossed = a.dim() != b.dim() or (name in _LOSSES and len(a) != len(b))
        if not crossed or torch.broadcast_tensors(a, b)[0].numel() == rows:
            return None
        if a.squeeze().shape != b.squeeze().shape or _is_grid(a) or _is_grid(b):
            return None
    else:  # the matrix was made outside torch, and meets a prediction for each row
        regresses = name in _LOSSES or name == "sub"
        if not (regresses and a.requires_grad and not b.requires_grad):
            return None
        if b.shape != (rows, rows) or len(a) != rows:
            return None
    shapes = [list(tensor.shape) for tensor in given[-2:]]
    return _Broadcast(where(), shapes, rows, mixes=name not in _SUMS)


@on("operation")
def _operation(name: str, args: Any, result: Any) -> None:
    global _operations_seen
    _operations_seen = True
    inherited = _labels.among(args) if _labels.known else []
    label = max(inherited, key=lambda one: one.mixes, default=None)
    is_square = label and any(tensor.numel() == label.rows**2 for tensor in tensors_in(args))
    if name in _PAIRWISE and not (is_square or (label and label.mixes)):
        label = _new_broadcast(name, args) or label
    if label and name not in _USE_PAIRS:
        if inherited and not label.mixes and name not in _HARMLESS:
            sizes = [tensor.numel() for tensor in tensors_in(args)]
            scales = name in _PRODUCTS and sum(size > 1 for size in sizes) < 2
            label = label._replace(mixes=not scales and max(sizes) > label.rows)
        _labels.put(args[0] if name == "__setitem__" else result, label)


@on("before backward")
def _backward(graph: Graph) -> None:
    global _losses
    _losses += _operations_seen
    for label in _labels.among(graph.losses):
        if label.mixes:
            _found.setdefault(key_of(label.at), label)


@on("report")
def _report() -> None:
    facts.tell("broadcasts", losses=_losses, found=[one._asdict() for one in _found.values()])
