"""Watches which layers a forward pass runs, and what each is given."""

from __future__ import annotations

import threading
from typing import Any, Callable, NamedTuple

from .digest import as_array


class Call(NamedTuple):
    kind: str
    given: Any
    returned: Any
    #: The axis of `given` that holds channels or features, counted from the front.
    channel_axis: int


def torch_calls(forward: Callable[[], Any]) -> tuple[list[Call], Any]:
    """The calls of layers that have weights, in order, and the result of `forward`."""
    import torch
    from torch import nn

    kinds = (
        (nn.modules.conv._ConvNd, "convolution"),
        (nn.Linear, "dense"),
        (nn.Embedding, "embedding"),
        ((nn.RNNBase, nn.RNNCellBase), "recurrent"),
    )
    calls, thread = [], threading.current_thread()

    def note(layer: Any, inputs: tuple[Any, ...], output: Any) -> None:
        kind = next((name for classes, name in kinds if isinstance(layer, classes)), None)
        if kind and inputs and threading.current_thread() is thread:
            given = as_array(inputs[0]).copy()
            returned = as_array(output[0] if isinstance(output, tuple) else output).copy()
            behind = len(layer.kernel_size) if kind == "convolution" else 0
            calls.append(Call(kind, given, returned, given.ndim - 1 - behind))

    torch.manual_seed(0)  # a model that samples inside must draw the same on every pass
    with nn.modules.module.register_module_forward_hook(note):
        return calls, forward()
