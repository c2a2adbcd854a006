"""Watches which layers a forward pass runs, and what each is given."""

from __future__ import annotations

import copy
import functools
import threading
from typing import Any, Callable, NamedTuple
from unittest.mock import patch

from .digest import as_array

_GRAPH_KINDS = {"Conv2D": "convolution", "MatMul": "dense"}


class Call(NamedTuple):
    kind: str
    given: Any
    returned: Any
    #: The axis of `given` that holds channels or features, counted from the front.
    channel_axis: int
    layer: Any = None


def torch_calls(forward: Callable[[], Any]) -> tuple[list[Call], Any]:
    """The calls of layers that have weights, in order, and the result of `forward`."""
    import torch
    from torch import nn

    kinds = (
        (nn.modules.conv._ConvNd, "convolution"),
        (nn.Linear, "dense"),
        ((nn.Embedding, nn.EmbeddingBag), "embedding"),
        ((nn.RNNBase, nn.RNNCellBase), "recurrent"),
    )
    calls, thread = [], threading.current_thread()

    def note(layer: Any, inputs: tuple[Any, ...], output: Any) -> None:
        kind = next((name for classes, name in kinds if isinstance(layer, classes)), None)
        if kind and inputs and torch.is_tensor(inputs[0]) and threading.current_thread() is thread:
            given = as_array(inputs[0]).copy()
            returned = as_array(output[0] if isinstance(output, tuple) else output).copy()
            spatial_axes = len(layer.kernel_size) if kind == "convolution" else 0
            calls.append(Call(kind, given, returned, given.ndim - 1 - spatial_axes, layer))

    torch.manual_seed(0)  # a model that samples inside must draw the same on every pass
    with nn.modules.module.register_module_forward_hook(note):
        return calls, forward()


def graph_calls(forward: Callable[[], Any]) -> tuple[list[Call], Any]:
    """As `torch_calls`, for TensorFlow. It repeats the first session run and fetches each layer."""
    import tensorflow as tf

    usual, runs = tf.compat.v1.Session.run, []

    def run(session: Any, fetches: Any, feed_dict: Any = None, **options: Any) -> Any:
        if feed_dict and (layers := _layers_behind(tuple(t.op for t in _tensors(tf, fetches)))):
            runs.append((session, layers, copy.copy(feed_dict)))
        return usual(session, fetches, feed_dict, **options)

    with patch.object(tf.compat.v1.Session, "run", run):
        result = forward()
    session, layers, feed = runs[0]
    values = session.run([(op.inputs[0], op.outputs[0]) for op in layers], feed)
    calls = []
    for op, (given, returned) in zip(layers, values):
        is_nchw = op.type == "Conv2D" and op.get_attr("data_format") == b"NCHW"
        calls.append(Call(_GRAPH_KINDS[op.type], given, returned, 1 if is_nchw else given.ndim - 1))
    return calls, result


def _tensors(tf: Any, fetches: Any) -> list[Any]:
    return [fetch for fetch in tf.nest.flatten(fetches) if isinstance(fetch, tf.Tensor)]


@functools.lru_cache(maxsize=4)
def _layers_behind(outputs: tuple[Any, ...]) -> list[Any]:
    """The layers that these operations depend on. Those inside a loop cannot be fetched."""
    seen, waiting = set(), list(outputs)
    while waiting:
        if (op := waiting.pop()) not in seen:
            seen.add(op)
            waiting += [tensor.op for tensor in op.inputs]
    layers = [op for op in seen if op.type in _GRAPH_KINDS and op._control_flow_context is None]
    return sorted(layers, key=lambda op: op._id)
