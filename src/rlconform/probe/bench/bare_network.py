"""Builds a model's bare network: its torch.nn layers, wired directly, with nothing around them.

No library can be faster than that, so case IDs and results call it the model's "floor".

The wiring is read from one forward pass. Each layer's input is matched, by value, to the
observation or to earlier outputs. Only the layers that the outputs need are kept, so work that a
library wastes is left out.
"""

from __future__ import annotations

import functools
from collections import Counter
from typing import Any, Callable, NamedTuple, Sequence, Tuple

import torch
from torch import nn

_NOT_LAYERS = (nn.Flatten, nn.Identity, nn.Sequential, nn.ModuleList, nn.ModuleDict)
#: The tensors that are concatenated into a layer's input: the index of each, and how to flatten it.
Wire = Tuple[Tuple[int, Any], ...]


class Step(NamedTuple):
    layers: list[nn.Module]
    wire: Wire


def _flat(value: Any) -> Any:
    return value.flatten(1)


def _flat_channels_last(value: Any) -> Any:
    return value.permute(0, 2, 3, 1).flatten(1)


def _same(one: Any, other: Any) -> bool:
    return one.shape == other.shape and one.dtype == other.dtype and torch.equal(one, other)


def _wire_of(wanted: Any, values: Sequence[Any]) -> Wire:
    """Finds which of `values` are flattened and concatenated to give the tensor `wanted`."""
    latest_first = list(enumerate(values))[::-1]
    for number, value in latest_first:
        if _same(value, wanted):
            return ((number, None),)
    rest, wire = wanted.reshape(len(wanted), -1), []
    while rest.shape[1]:
        pieces = (
            (number, view, value[0].numel())
            for number, value in latest_first
            for view in ((None,) if value.dim() == 2 else (_flat, _flat_channels_last))
            if value[0].numel() <= rest.shape[1]
            and _same(view(value) if view else value, rest[:, : value[0].numel()])
        )
        if (piece := next(pieces, None)) is None:
            raise LookupError(
                f"no bare network: a tensor of shape {tuple(wanted.shape)} is made of neither the "
                "observation nor the outputs of torch.nn layers"
            )
        wire.append(piece[:2])
        rest = rest[:, piece[2] :]
    return tuple(wire)


def _gather(wire: Wire, values: Any) -> Any:
    parts = [view(values[number]) if view else values[number] for number, view in wire]
    return parts[0] if len(parts) == 1 else torch.cat(parts, 1)


def _watch(model: nn.Module, run: Callable[[], Sequence[Any]]) -> tuple[Sequence[Any], list[Any]]:
    """What `run` returns, and each layer that it calls, with its input and output."""
    calls: list[list[Any]] = []
    hooks = []
    for layer in model.modules():  # tensors are cloned, because an activation may work in place
        if type(layer).__module__.startswith("torch.nn") and not isinstance(layer, _NOT_LAYERS):
            hooks += [
                layer.register_forward_pre_hook(lambda m, x: calls.append([m, x[0].clone()])),
                layer.register_forward_hook(lambda m, x, y: calls[-1].append(y.clone())),
            ]
    try:
        return run(), calls
    finally:
        for hook in hooks:
            hook.remove()


def _needed(calls: list[Any], values: list[Any], first: int, ends: list[Wire]) -> dict[int, Step]:
    """The steps that `ends` need, by the index of their output. Chained layers form one step."""
    steps: dict[int, Step] = {}
    uses = Counter(number for wire in ends for number, _ in wire)
    for number in reversed(range(first, len(values))):
        if uses[number]:
            layer, given, _ = calls[number - first]
            steps[number] = Step([layer], _wire_of(given, values[:number]))
            uses.update(source for source, _ in steps[number].wire)
    for number in sorted(steps):
        (source, view), *others = steps[number].wire
        if not (view or others) and source in steps and uses[source] == 1:
            earlier = steps.pop(source)
            steps[number] = Step(earlier.layers + steps[number].layers, earlier.wire)
    return dict(sorted(steps.items()))


def bare_network_of(
    model: nn.Module, run: Callable[[], Sequence[Any]], inputs: Sequence[Any]
) -> tuple[Callable[[], Any], Sequence[Any], Sequence[Any]]:
    """Returns the bare network, the outputs of `run`, and the bare network's for `inputs`."""
    outputs, calls = _watch(model, run)
    values = [*inputs, *(output for _, _, output in calls)]
    ends = [_wire_of(output, values) for output in outputs]
    steps = _needed(calls, values, len(inputs), ends)
    nets = [(number, nn.Sequential(*step.layers), step.wire) for number, step in steps.items()]
    given = dict(enumerate(inputs))

    def bare() -> dict[int, Any]:
        made = given.copy()
        for number, net, wire in nets:
            made[number] = net(_gather(wire, made))
        return made

    made = bare()
    wanted = [_gather(wire, made) for wire in ends]
    if len(nets) == 1:
        return functools.partial(nets[0][1], _gather(nets[0][2], given)), outputs, wanted
    return bare, outputs, wanted


def layer_outputs(layers: Sequence[nn.Module], call: Callable[[], Any]) -> list[tuple[Any, Any]]:
    """Each of these layers with its output, in the order in which `call` runs them."""
    found: list[tuple[Any, Any]] = []

    def note(layer: nn.Module, _: Any, output: Any) -> None:
        if layer in layers:
            found.append((layer, output.clone()))

    with nn.modules.module.register_module_forward_hook(note):
        call()
    return found


def shapes_used(bare: Callable[[], Any]) -> list[list[int]]:
    """The shapes of the weights that a call uses. Equal shapes mean equal work."""
    shapes: list[list[int]] = []

    def note(layer: nn.Module, *_: Any) -> None:
        shapes.extend(list(weight.shape) for weight in layer.parameters(recurse=False))

    with nn.modules.module.register_module_forward_hook(note):
        bare()
    return sorted(shapes)
