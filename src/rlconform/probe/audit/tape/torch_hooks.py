"""Gives the recording torch's rows and gradients. Only a twin that learns changes its weights."""

from __future__ import annotations

import functools
import sys
import weakref
from typing import Any

from ...runtime.patching import after_import, replace, replace_method
from ...tracer.hooks import watch_optimizers
from ..facts import where
from . import recording, twin

_seen: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_stepping: set[int] = set()


def _array(tensor: Any) -> Any:
    return tensor.detach().double().cpu().numpy()


def _fill_if_zero(weight: Any) -> None:
    """A last layer that starts at zero would hide which observation a value is taken of."""
    if id(weight) not in _seen:
        _seen[id(weight)] = weight
        torch = sys.modules["torch"]
        if not weight.any():
            noise = torch.randn(weight.shape, generator=torch.Generator().manual_seed(0))
            weight.data.copy_(noise / weight.shape[-1] ** 0.5)


def _add_rows(layer: Any, inputs: Any, gradient: Any) -> None:
    if gradient is not None and gradient.numel() and recording.wants_rows():
        inputs = inputs if inputs.is_floating_point() else inputs[..., None]
        recording.add_rows(layer, _array(inputs), _array(gradient))


def _layer(real: Any, *args: Any, **kwargs: Any) -> Any:
    """Stands in for each function of torch that takes an input and a weight."""
    if len(args) < 2 or not twin.joined() or twin.settings.prefers:
        return real(*args, **kwargs)
    inputs, weight, torch = args[0], args[1], sys.modules["torch"]
    is_weight = isinstance(weight, torch.nn.Parameter)
    if getattr(weight, "ndim", 0) != 2 or not (is_weight or real.__name__ == "linear"):
        return real(*args, **kwargs)
    if is_weight:
        _fill_if_zero(weight)
    if twin.settings.blind:
        inputs = inputs * 0
    output = real(inputs, *args[1:], **kwargs)
    if output.requires_grad:
        layer = id(weight) if is_weight else tuple(weight.shape)
        output.register_hook(functools.partial(_add_rows, layer, inputs))
    return output


def _backward(real: Any, *args: Any, **kwargs: Any) -> Any:
    recording.notes.setdefault("at", where())
    return real(*args, **kwargs)


def _learn(real: Any, optimizer: Any, weights: list[Any], *args: Any, **kwargs: Any) -> Any:
    before = [weight.detach().clone() for weight in weights]
    result = real(optimizer, *args, **kwargs)
    steps = [weight.detach() - old for weight, old in zip(weights, before)]
    squares = sum(float(step.square().sum()) for step in steps)
    size = (squares / max(1, sum(step.numel() for step in steps))) ** 0.5
    if 0 < size < recording.LEAST_STEP:
        for weight, step in zip(weights, steps):
            weight.data.add_(step, alpha=recording.LEAST_STEP / size - 1)
    return result


def _step(real: Any, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
    if id(optimizer) in _stepping or not twin.joined():  # a step may call its base class's
        return real(optimizer, *args, **kwargs)
    result = None
    weights = [weight for group in optimizer.param_groups for weight in group["params"]]
    if twin.settings.prefers and not twin.settings.frozen:
        _stepping.add(id(optimizer))
        try:
            result = _learn(real, optimizer, weights, *args, **kwargs)
        finally:
            _stepping.discard(id(optimizer))
    elif closure := (args[0] if args else kwargs.get("closure")):
        result = closure()
    gradients = (weight.grad.to_dense() for weight in weights if weight.grad is not None)
    recording.add_update(id(optimizer), (_array(recording.sample(one)) for one in gradients))
    return result


def _watch(torch: Any) -> None:
    watch_optimizers(lambda optimizer: recording.waiting.add(id(optimizer)), _step)
    for name in ("linear", "embedding"):
        replace(torch.nn.functional, name, _layer)
    replace_method(torch.Tensor, "__matmul__", _layer)
    replace_method(torch.Tensor, "backward", _backward)
    torch.distributions.Distribution.set_default_validate_args(False)  # for speed
    # A pool of threads does not survive a fork.
    replace(torch, "set_num_threads", lambda real, _: real(1))


def install() -> None:
    after_import("torch", _watch)
