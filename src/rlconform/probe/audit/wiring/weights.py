"""Keeps a record of each weight: its name, its use, and whether it has changed."""

from __future__ import annotations

import collections
import weakref
from typing import Any, Iterable

import torch

from ...tracer.networks import name_tensors
from ..facts import where
from .events import Counts, on
from .graph import leaves_of, nodes_under

_NAMED_UPDATES = 4


class Weight:
    def __init__(self, tensor: Any) -> None:
        key = id(tensor)
        self.reference = weakref.ref(tensor, lambda _: KNOWN.pop(key, None))
        self.is_parameter = isinstance(tensor, torch.nn.Parameter)
        self.is_matrix = tensor.dim() > 1
        #: `name` comes from the program's variables. If none leads to it, `label` names its module.
        self.name, self.label = "", "a tensor"
        self.made: dict[str, Any] | None = None
        #: The number of updates before its first and its last use in a forward pass.
        self.first_use: int | None = None
        self.last_use: int | None = None
        #: Its shape and checksum when learning began, or when it was first met after that.
        self.initial: tuple[Any, ...] | None = None
        self.is_constant = False
        self._changed = False
        #: Whether an optimizer has stepped it with a gradient.
        self.trained = False

    @property
    def tensor(self) -> Any:
        return self.reference()

    def remember(self) -> None:
        if self.initial is None and (tensor := self.tensor) is not None:
            self.initial = tuple(tensor.shape), checksum(tensor)
            self.is_constant = bool(tensor.min() == tensor.max())

    def has_changed(self) -> bool:
        if not self._changed and self.initial and (tensor := self.tensor) is not None:
            self._changed = checksum(tensor) != self.initial[1]
        return self._changed


KNOWN: dict[int, Weight] = {}
_modules: list[tuple[Any, dict[str, Any]]] = []
#: Keeps the weights alive, since the report may come after the program's `main` has returned.
_kept: list[Any] = []


def checksum(tensor: Any) -> float:
    return float(tensor.detach().cpu().sum(dtype=torch.float64))


def record_of(tensor: Any) -> Weight | None:
    """Returns None for what cannot be a weight."""
    if id(tensor) not in KNOWN:
        if not isinstance(tensor, torch.Tensor) or "Uninitialized" in type(tensor).__name__:
            return None
        is_dense = tensor.layout == torch.strided and not tensor.is_meta
        if not (is_dense and tensor.is_leaf and tensor.is_floating_point() and tensor.numel()):
            return None
        KNOWN[id(tensor)] = Weight(tensor)
    return KNOWN[id(tensor)]


def records_of(tensors: Iterable[Any]) -> list[Weight]:
    return [weight for weight in map(record_of, tensors) if weight]


def under(nodes: Iterable[Any]) -> list[Weight]:
    """The weights that these nodes of autograd's graph depend on."""
    return records_of(leaves_of(nodes_under(nodes)))


def held_by(optimizer: Any) -> list[Weight]:
    return records_of(tensor for group in optimizer.param_groups for tensor in group["params"])


def alive() -> list[Weight]:
    return [weight for weight in list(KNOWN.values()) if weight.tensor is not None]


def names_of(weights: Iterable[Weight]) -> list[str]:
    return list(dict.fromkeys(weight.name or weight.label for weight in weights))


def copies() -> list[tuple[Weight, Weight]]:
    """Each weight that is not trained, with the trained one that it was equal to."""
    equal: dict[Any, list[Weight]] = collections.defaultdict(list)
    for weight in alive():
        if weight.initial and weight.trained:
            equal[weight.initial].append(weight)
    pairs = [(w, equal[w.initial][0]) for w in alive() if not w.trained and w.initial in equal]
    # Biases that start at zero are equal in any two networks.
    return pairs if any(not weight.is_constant for weight, _ in pairs) else []


def _used(tensor: Any) -> None:
    if weight := record_of(tensor):
        weight.last_use = Counts.updates
        if weight.first_use is None:
            weight.first_use = Counts.updates


@on("layer")
def _layer(given: Any, weight: Any, result: Any) -> None:
    _used(weight)


@on("module called")
def _called(module: Any) -> None:
    if not module._modules:
        for tensor in module._parameters.values():
            if isinstance(tensor, torch.nn.Parameter):
                _used(tensor)


@on("exp", "expand", "expand_as", "clamp", "softplus", "matmul", "__matmul__", "mm")
def _used_directly(args: Any, kwargs: Any, result: Any) -> None:
    """A weight may be used outside any layer, as a policy's `log_std` is."""
    for tensor in args:
        if isinstance(tensor, torch.nn.Parameter):
            _used(tensor)


@on("module made")
def _made(module: Any) -> None:
    _modules.append((weakref.ref(module), where()))


def _adopt_modules() -> None:
    while _modules:
        reference, made = _modules.pop()
        module = reference()
        for name, tensor in (
            vars(module).get("_parameters", {}).items() if module is not None else ()
        ):
            if weight := record_of(tensor):
                weight.label, weight.made = f"{type(module).__name__}.{name}", made


@on("before backward", "before step")
def _learning(_: Any) -> None:
    _adopt_modules()
    _kept.clear()
    weights = alive()
    _kept.extend(weight.tensor for weight in weights)
    for weight in weights:
        weight.remember()
    if Counts.backward_passes < _NAMED_UPDATES and not all(weight.name for weight in weights):
        names = name_tensors()
        for weight in weights:
            weight.name = weight.name or names.get(id(weight.tensor), "")
