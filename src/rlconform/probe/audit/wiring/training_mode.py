"""Finds dropout or batch statistics in a pass that chooses an action and is not trained on."""

from __future__ import annotations

from typing import Any

from .. import facts
from ..facts import where
from .events import Counts, key_of, on
from .graph import Graph, Labels, mark

_CHOICES = {"multinomial", "argmax", "max", "normal", "bernoulli"}
_labels: Labels[Any] = Labels()
_sites: dict[Any, dict[str, Any]] = {}
#: The sites whose output has reached an action since the last step or backward pass.
_pending: set[Any] = set()
_small_pass = False
_acting_passes = 0


def _in_training_mode(layer: str, result: Any) -> None:
    if result.dim() < 2 or len(result) <= Counts.environments or not Counts.stepped_at:
        at = where()
        key = (layer, *key_of(at))
        _sites.setdefault(key, {"at": at, "layer": layer, "acted": 0, "trained_on": False})
        _labels.put(result, key)
        mark(result, "training mode", key)


@on("dropout", "dropout1d", "dropout2d", "dropout3d", "alpha_dropout")
def _dropout(args: Any, kwargs: Any, result: Any) -> None:
    given = {**dict(zip(("input", "p", "training"), args)), **kwargs}
    if given.get("p") and given.get("training", given.get("train")):
        _in_training_mode("dropout", result)


@on("batch_norm")
def _batch_norm(args: Any, kwargs: Any, result: Any) -> None:
    if kwargs.get("training", len(args) > 5 and args[5]):
        _in_training_mode("batch normalisation", result)


@on("layer")
def _layer(given: Any, weight: Any, result: Any) -> None:
    global _small_pass
    _small_pass = _small_pass or result.dim() < 2 or len(result) <= Counts.environments


@on("operation")
def _operation(name: str, args: Any, result: Any) -> None:
    if _labels.known and (keys := _labels.among(args)):
        if name in _CHOICES or (name == "linear" and result.shape[-1] in Counts.action_widths):
            _pending.update(keys)
        elif name not in ("dropout", "batch_norm"):
            _labels.put(result, keys[0])


@on("acted")
def _acted() -> None:
    global _acting_passes, _small_pass
    _acting_passes += _small_pass
    for key in _pending:
        _sites[key]["acted"] += 1
    _small_pass = False
    _pending.clear()
    _labels.known.clear()


@on("before backward")
def _backward(graph: Graph) -> None:
    for key in graph.marks("training mode") if _sites else ():
        _sites[key]["trained_on"] = True
    _pending.clear()
    _labels.known.clear()


@on("report")
def _report() -> None:
    found = [site for site in _sites.values() if site["acted"] > 1 and not site["trained_on"]]
    facts.tell("training mode", acting_passes=_acting_passes, found=found)
