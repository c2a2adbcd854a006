"""Which layers of a torch model feed an output, and which get a gradient in training."""

from __future__ import annotations

import contextlib
import threading
from typing import Any, Iterator

import numpy as np
import torch
from torch import nn

from ..protocol.setups import DISCARDED, NO_OPTIMIZER, ZERO
from .checkpoints.members import optimised_by
from .digest import digest
from .routing import Forward
from .training import after_each_update


def weighted_layers(model: Any) -> dict[str, list[Any]]:
    """The trainable parameters of each layer. One outside any layer gets its own entry."""
    found: dict[str, list[Any]] = {}
    for name, parameter in model.named_parameters():
        owner = name.rpartition(".")[0]
        is_layer = owner and not any(model.get_submodule(owner).children())
        if parameter.requires_grad and parameter.numel():
            found.setdefault(owner if is_layer else name, []).append(parameter)
    return found


def feeding(model: Any, forward: Forward, observation: Any) -> set[str]:
    """The layers whose weights, when they are disturbed, change the output."""
    found, usual = set(), forward(observation)[1]
    noise = torch.Generator().manual_seed(0)
    for name, parameters in weighted_layers(model).items():
        kept = [parameter.data for parameter in parameters]
        try:
            for parameter in parameters:
                parameter.data = parameter.data + torch.randn(parameter.shape, generator=noise)
            if not np.array_equal(forward(observation)[1], usual, equal_nan=True):
                found.add(name)
        except (ValueError, RuntimeError):  # a distribution refuses what the layer now gives
            found.add(name)
        finally:
            for parameter, data in zip(parameters, kept):
                parameter.data = data
    return found


def unregistered(known: Any, forward: Forward, observation: Any) -> list[str]:
    """The trainable layers that `forward` calls, and whose parameters are not among the `known`."""
    known_ids, thread = set(map(id, known)), threading.current_thread()
    found: list[str] = []

    def note(layer: Any, *_: Any) -> None:
        ids = {id(p) for p in layer.parameters(recurse=False) if p.requires_grad}
        if ids and not ids & known_ids and threading.current_thread() is thread:
            found.append(f"{type(layer).__name__}({layer.extra_repr()})")

    with nn.modules.module.register_module_forward_hook(note):
        forward(observation)
    return list(dict.fromkeys(found))


class Gradients:
    """Follows the gradient of each parameter to its optimizer's step. The sets hold ids."""

    def __init__(self) -> None:
        #: A backward pass gave it a gradient. If `computed`, that was not all zeros.
        self.in_graph: set[int] = set()
        self.computed: set[int] = set()
        #: An optimizer that holds it made a step. If `stepped`, it had a gradient at that time,
        #: and if `applied`, one that was not all zeros.
        self.optimised: set[int] = set()
        self.stepped: set[int] = set()
        self.applied: set[int] = set()
        self.not_finite: set[int] = set()

    @contextlib.contextmanager
    def watching(self, parameters: list[Any]) -> Iterator[None]:
        def note_step(optimizer: Any) -> None:
            for parameter in optimised_by(optimizer):
                self.optimised.add(id(parameter))
                if parameter.grad is not None:
                    self.stepped.add(id(parameter))
                    if parameter.grad.to_dense().any():
                        self.applied.add(id(parameter))

        def watch(parameter: Any) -> Any:
            def note(gradient: Any) -> None:  # before the library replaces a NaN by zero
                if gradient is None:
                    return
                self.in_graph.add(id(parameter))
                if gradient.to_dense().any():
                    self.computed.add(id(parameter))
                if not torch.isfinite(gradient.to_dense()).all():
                    self.not_finite.add(id(parameter))

            return parameter.register_hook(note)

        before = list(map(digest, parameters))
        with contextlib.ExitStack() as stack:
            stack.enter_context(after_each_update(note_step))
            for parameter in parameters:
                stack.callback(watch(parameter).remove)
            yield
        # An algorithm may apply a gradient with no optimizer, as TRPO's line search does.
        moved = {id(p) for p, was in zip(parameters, before) if digest(p) != was}
        self.applied |= (moved & self.computed) - self.stepped

    def reached(self, parameters: list[Any]) -> bool:
        return any(id(parameter) in self.applied for parameter in parameters)

    def why_not(self, parameters: list[Any]) -> str:
        """Where the gradient of a layer that is not `reached` was lost: the `why` of a `Layer`."""
        ids = set(map(id, parameters))
        if ids & self.computed:
            return DISCARDED if ids & self.optimised else NO_OPTIMIZER
        return ZERO if ids & self.in_graph else ""
