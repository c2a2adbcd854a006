"""Turns torch's operations, backward passes and optimizer steps into events."""

from __future__ import annotations

import importlib
from typing import Any

import torch

from ...runtime.patching import replace
from ...tracer.hooks import on_new_instance, watch_optimizers
from .. import facts
from ..facts import where
from .events import HANDLERS, Counts, emit
from .graph import Graph, is_transformed, unwatched

_WATCHERS = (
    *("weights", "gradients", "targets", "backups", "broadcasts"),
    *("softmax", "training_mode", "log_probs", "batches"),
)
#: These take an input and a weight.
_LAYERS = {"linear", "conv1d", "conv2d", "conv3d", "embedding"}
#: The name of an event for each operator: `a - b` and `b - a` are "sub", and `a -= b` is "sub_".
_OPERATORS = {
    f"__{side}{operator}__": operator[-3:] + "_" * (side == "i")
    for operator in ("add", "sub", "mul", "truediv", "div")
    for side in ("", "r", "i")
}
_in_backward = False


def _operation(_: Any, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
    kwargs = kwargs or {}
    result = function(*args, **kwargs)
    name = getattr(function, "__name__", "")
    if name in ("__get__", "__set__"):
        name = f"{name.strip('_')} {getattr(function.__self__, '__name__', '')}"
        if name not in HANDLERS:
            return result
    if Counts.in_optimizer and not torch.is_grad_enabled():
        return result
    if is_transformed():
        return result
    name = _OPERATORS.get(name, name)
    if name in _LAYERS and len(args) > 1 and not result.is_meta:
        emit("layer", args[0], args[1], result)
    emit(name, args, kwargs, result)
    emit("operation", name, args, result)
    return result


def _backward(real: Any, tensors: Any, *args: Any, **kwargs: Any) -> Any:
    global _in_backward
    if _in_backward:
        return real(tensors, *args, **kwargs)
    losses = [tensors] if isinstance(tensors, torch.Tensor) else list(tensors)
    with unwatched():
        graph = Graph(losses, kwargs.get("inputs"))
        emit("before backward", graph)
    _in_backward = True
    try:
        result = real(tensors, *args, **kwargs)
    finally:
        _in_backward = False
    Counts.backward_passes += 1
    with unwatched():
        emit("after backward", graph)
        if not Counts.updates:
            emit("learning")
    return result


def _step(real: Any, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
    if Counts.in_optimizer:  # an optimizer's `step` may call that of its base class
        return real(optimizer, *args, **kwargs)
    if not Counts.updates:
        facts.tell("first update", framework="torch", at=where(), steps=Counts.environment_steps)
    with unwatched():
        emit("before step", optimizer)
    Counts.in_optimizer = True
    try:
        result = real(optimizer, *args, **kwargs)
    finally:
        Counts.in_optimizer = False
    Counts.updates += 1
    with unwatched():
        emit("after step", optimizer)
        emit("learning")
    return result


def _module_called(module: Any, _: Any) -> None:
    with unwatched():
        emit("module called", module)


def _watch_operations() -> None:
    """torch 1.13 is the first with a mode that can be entered in this way."""
    try:
        base = torch.overrides.TorchFunctionMode
        type("Watch", (base,), {"__torch_function__": _operation})().__enter__()
    except (AttributeError, TypeError):
        facts.tell("operations unseen", version=str(torch.__version__))


def install() -> None:
    for watcher in _WATCHERS:
        importlib.import_module(f"{__package__}.{watcher}")
    watch_optimizers(lambda optimizer: emit("optimizer made", optimizer), _step)
    on_new_instance(torch.nn.Module, lambda module: emit("module made", module))
    replace(torch.autograd, "backward", _backward)
    torch.nn.modules.module.register_module_forward_pre_hook(_module_called)
    emit("torch imported")
    _watch_operations()
