"""Finds a regression on `reward + discount * value` in which that value keeps its gradient."""

from __future__ import annotations

from typing import Any

import torch

from .. import facts
from ..facts import where
from . import weights
from .events import Counts, key_of, on
from .graph import Graph, inputs_of, kind_of, leaves_of, mark

_LAYERS = {"Addmm", "Mm", "Bmm", "Baddbmm", "Mv", "Addmv", "Linear"}
#: A value passes through these on its way from the last layer to the loss.
_LINEAR = {
    *("Add", "Sub", "Rsub", "Mul", "Div", "Neg", "Sum", "Mean", "Where", "SWhere", "MaskedFill"),
    *("Max", "Min", "Maximum", "Minimum", "Amax", "Amin", "Gather", "Index", "Select", "Slice"),
    *("View", "UnsafeView", "ReshapeAlias", "Squeeze", "Unsqueeze", "Expand", "T", "Transpose"),
    *("Cat", "Stack", "Unbind", "Split", "Flip", "Clone", "ToCopy", "Copy", "CopySlices"),
    *("IndexPut", "Alias", "AsStrided"),
}
_REGRESSIONS = {"Pow", "Abs", "MseLoss", "SmoothL1Loss", "HuberLoss", "L1Loss"}
_PASSES_EXAMINED = 16
_found: dict[Any, dict[str, Any]] = {}
_in_backups: set[weights.Weight] = set()
_elsewhere: set[weights.Weight] = set()
_regressions = 0


@on("add", "add_")
def _added(args: Any, kwargs: Any, result: Any) -> None:
    node = getattr(result, "grad_fn", None)
    if node is not None and Counts.backward_passes < _PASSES_EXAMINED:
        given = inputs_of(node)
        has_data = all(isinstance(one, torch.Tensor) or abs(one) > 1e-4 for one in args[:2])
        if len(given) == 1 and kind_of(given[0]) in ("Mul", "Where", "SWhere") and has_data:
            mark(result, "backup", where())


@on("before backward")
def _examine(graph: Graph) -> None:
    """A regression is at fault if it has both a plain prediction and a backup as terms."""
    global _regressions
    if Counts.backward_passes >= _PASSES_EXAMINED:
        return
    predicts: set[Any] = set()
    backup_in: dict[Any, Any] = {}
    faulty = []
    for node in graph.nodes:
        kind, given = kind_of(node), inputs_of(node)
        has_prediction = any(one in predicts for one in given)
        backup = next((backup_in[one] for one in given if one in backup_in), None)
        if kind in _REGRESSIONS or (kind == "Mul" and len(given) == 2 and given[0] is given[1]):
            _regressions += has_prediction
            if has_prediction and backup is not None:
                faulty.append(backup)
        elif kind in _LAYERS:
            predicts.add(node)
        elif kind in _LINEAR:
            if "backup" in node.metadata and (has_prediction or backup is not None):
                backup_in[node] = node if backup is None else backup
                continue
            if has_prediction:
                predicts.add(node)
            if backup is not None:
                backup_in[node] = backup
    under = weights.under(faulty)
    _in_backups.update(under)
    _elsewhere.update(weights.records_of(_leaves_outside(graph, set(faulty))))
    for node in faulty:
        at = node.metadata["backup"]
        _found.setdefault(key_of(at), {"at": at, "weights": under})


def _leaves_outside(graph: Graph, backups: set[Any]) -> list[Any]:
    reached = {loss.grad_fn for loss in graph.losses}
    for node in reversed(graph.nodes):
        if node in reached and node not in backups:
            reached.update(inputs_of(node))
    return leaves_of(reached)


def only_in_backups() -> set[weights.Weight]:
    return _in_backups - _elsewhere


@on("report")
def _report() -> None:
    found = [
        {
            "at": one["at"],
            "weights": weights.names_of(one["weights"]),
            "trained": any(weight.trained for weight in one["weights"]),
        }
        for one in _found.values()
    ]
    facts.tell("backups", regressions=_regressions, with_gradient=found)
