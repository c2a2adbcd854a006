"""Times any forward path against its bare layers: the layer calls of one pass, made again alone.

Unlike `bare_network`, it needs no wiring. Each layer gets the input that it had in the real pass.
"""

from __future__ import annotations

import copy
from typing import Any, Callable, Mapping, NamedTuple
from unittest.mock import patch

import torch
from torch import nn

from ..protocol import Block
from .timing import Call, Pair, time_block

_NO_WORK = (nn.Flatten, nn.Identity)
_CONTAINERS = (nn.Sequential, nn.DataParallel)
#: The sizes of the network that is the reference where a pass calls no layer.
_BASELINE = (64, 64, 64, 4)


class LayerCall(NamedTuple):
    layer: nn.Module
    arguments: Any
    keywords: Any
    outputs: list[Any]
    #: The state of torch's generator before the call.
    random_state: Any


def mapped(change: Callable[[Any], Any], value: Any) -> Any:
    """A copy of nested tables, lists and tuples, with `change` applied to each leaf."""
    if isinstance(value, Mapping):
        return {key: mapped(change, item) for key, item in value.items()}
    if type(value) in (tuple, list):
        return type(value)([mapped(change, item) for item in value])
    return change(value)


def with_rows(batch: Any, rows: int) -> Any:
    """A batch of arrays or tensors, cut or repeated to so many rows."""

    def resized(part: Any) -> Any:
        return part[[n % len(part) for n in range(rows)]] if getattr(part, "ndim", 0) else part

    return mapped(resized, batch)


def _cloned(value: Any) -> Any:
    return mapped(lambda part: part.clone() if torch.is_tensor(part) else part, value)


def _flat_tensors(value: Any) -> list[Any]:
    parts: list[Any] = []
    mapped(parts.append, value)
    return [part.flatten().double().nan_to_num(0, 0, 0) for part in parts if torch.is_tensor(part)]


def _is_layer(module: nn.Module) -> bool:
    """One of torch's own, or the user's if it has weights and no parts."""
    if isinstance(module, (*_NO_WORK, *_CONTAINERS)):
        return False
    if type(module).__module__.startswith("torch.nn"):
        return True
    return not list(module.children()) and bool(list(module.parameters()))


def _snapshot(layer: nn.Module) -> nn.Module:
    """A copy that shares the weights, stays in the present mode, and never works in place."""
    tensors = [*layer.parameters(), *filter(torch.is_tensor, vars(layer).values())]
    copied = copy.deepcopy(layer, {id(tensor): tensor for tensor in tensors})
    if getattr(copied, "inplace", False):
        copied.inplace = False
    return copied


def record(call: Call) -> list[LayerCall]:
    """The layers that `call` runs, wherever they are kept. A layer inside a layer is part of it."""
    calls: list[LayerCall] = []
    usual, inside = nn.Module.__call__, False

    def recording(module: nn.Module, *arguments: Any, **keywords: Any) -> Any:
        nonlocal inside
        if inside or not _is_layer(module):
            return usual(module, *arguments, **keywords)
        given, named, state = _cloned(arguments), _cloned(keywords), torch.get_rng_state()
        inside = True
        output = usual(module, *arguments, **keywords)
        inside = False
        calls.append(LayerCall(_snapshot(module), given, named, _flat_tensors(output), state))
        return output

    with patch.object(nn.Module, "__call__", recording):
        call()
    return calls


def _against_layers(call: Call, calls: list[LayerCall], batch: int) -> Pair:
    steps = [(each.layer, each.arguments, each.keywords) for each in calls]

    def bare() -> None:
        for layer, arguments, keywords in steps:
            layer(*arguments, **keywords)

    again = []
    for each in calls:
        torch.set_rng_state(each.random_state)  # for a layer that draws, such as dropout
        again += _flat_tensors(each.layer(*_cloned(each.arguments), **each.keywords))
    first = [output for each in calls for output in each.outputs]
    return Pair(call, bare, [torch.cat(first)], [torch.cat(again)], batch)


def _against_baseline(call: Call, batch: int) -> Pair:
    layers = [nn.Linear(*sizes) for sizes in zip(_BASELINE, _BASELINE[1:])]
    network = nn.Sequential(layers[0], nn.Tanh(), layers[1], nn.Tanh(), layers[2])
    rows = torch.ones(batch, _BASELINE[0])
    return Pair(call, lambda: network(rows), [], [], batch)


@torch.no_grad()
def time_against_layers(name: str, call: Call, batch: int, seconds: float) -> Block:
    """Where `call` runs no layer, the reference is a fixed network and nothing is compared."""
    call()  # a lazy layer gets its weights
    calls = record(call)
    has_layers = any(each.outputs for each in calls)
    pair = _against_layers(call, calls, batch) if has_layers else _against_baseline(call, batch)
    facts = time_block(pair, "cpu", seconds)
    facts["model"] = name
    return facts
