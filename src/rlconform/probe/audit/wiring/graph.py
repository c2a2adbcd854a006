"""Follows data through torch: backwards by autograd's graph, and forwards by labels on tensors."""

from __future__ import annotations

import contextlib
import functools
import weakref
from typing import Any, Generic, Iterable, Iterator, TypeVar

import torch

from ..facts import where

_Label = TypeVar("_Label")
#: Our own use of tensors must not look like the program's.
unwatched = getattr(torch._C, "DisableTorchFunction", contextlib.nullcontext)
_in_functorch = getattr(torch._C, "_are_functorch_transforms_active", bool)


def is_transformed() -> bool:
    """Under `vmap` or `jit.trace`, a tensor's values cannot be read."""
    return bool(_in_functorch() or torch._C._get_tracing_state())


def inputs_of(node: Any) -> list[Any]:
    return [given for given, _ in node.next_functions if given is not None]


def kind_of(node: Any) -> str:
    """The kind of an `AddBackward0` is "Add"."""
    return type(node).__name__.partition("Backward")[0]


def nodes_under(roots: Iterable[Any]) -> list[Any]:
    """Each node once, and after all of its inputs."""
    order, seen = [], set()
    stack = [(root, False) for root in roots if root is not None]
    while stack:
        node, expanded = stack.pop()
        if expanded:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack += [(given, False) for given in inputs_of(node)]
    return order


def leaves_of(nodes: Iterable[Any]) -> list[Any]:
    return [node.variable for node in nodes if hasattr(node, "variable")]


def mark(tensor: Any, key: str, value: Any) -> None:
    """A loss that depends on the tensor has this among its `marks`."""
    if tensor.grad_fn is not None:
        tensor.grad_fn.metadata[key] = value


class Graph:
    """What one backward pass goes through."""

    def __init__(self, losses: list[Any], only: Any) -> None:
        self.losses, self.at = losses, where()
        self.nodes = nodes_under(getattr(loss, "grad_fn", None) for loss in losses)
        #: The tensors that it adds a gradient to.
        self.leaves = leaves_of(self.nodes)
        if only is not None:
            wanted = set(map(id, [only] if isinstance(only, torch.Tensor) else only))
            self.leaves = [leaf for leaf in self.leaves if id(leaf) in wanted]

    @functools.cached_property
    def _metadata(self) -> list[dict[str, Any]]:
        return [node.metadata for node in self.nodes if node.metadata]

    def marks(self, key: str) -> list[Any]:
        return [metadata[key] for metadata in self._metadata if key in metadata]


def tensors_in(values: Any) -> Iterator[Any]:
    for value in values if isinstance(values, (list, tuple)) else (values,):
        if isinstance(value, torch.Tensor):
            yield value
        elif isinstance(value, (list, tuple)):
            yield from (item for item in value if isinstance(item, torch.Tensor))


class Labels(Generic[_Label]):
    """A label for some tensors, with or without a gradient. It does not keep them alive."""

    def __init__(self) -> None:
        self.known: dict[int, tuple[Any, _Label]] = {}

    def put(self, values: Any, label: _Label) -> None:
        for tensor in tensors_in(values):
            forget = functools.partial(self.known.pop, id(tensor))
            self.known[id(tensor)] = weakref.ref(tensor, forget), label

    def among(self, values: Any) -> list[_Label]:
        return [self.known[id(t)][1] for t in tensors_in(values) if id(t) in self.known]
