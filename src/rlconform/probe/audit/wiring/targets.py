"""Finds the copies of trained networks, and watches whether they lag behind them."""

from __future__ import annotations

import collections
import re
from typing import Any, Iterator

import torch

from ...tracer.frames import callers, is_users_class, module_of, place, user_files, whose
from .. import facts
from ..facts import where
from . import weights
from .events import Counts, on
from .graph import Graph, mark, tensors_in
from .weights import Weight, names_of

_TARGET_NAME = re.compile(r"(?i)targ|tgt")
_PASSES_EXAMINED = 16
#: The hashes of each weight's inputs, and those of all inputs that a loss depends on.
_inputs: dict[Weight, set[int]] = collections.defaultdict(set)
_trained_inputs: set[int] = set()
_used_at: dict[Weight, dict[str, Any]] = {}
_reached: list[tuple[dict[str, Any], set[Weight]]] = []
#: Copies that were once seen to differ from their originals.
_lagged: set[Weight] = set()
#: The weights by the address of their data, which `.data` and `state_dict` share.
_by_address: dict[int, Weight] = {}
#: The user's lines that have written to a weight since learning began.
_writing_lines: set[Any] = set()
_last_factor: dict[Weight, tuple[float, int]] = {}
_shared: list[dict[str, Any]] = []


@on("layer")
def _layer(given: Any, tensor: Any, result: Any) -> None:
    weight = weights.KNOWN.get(id(tensor))
    is_batch = given.dim() > 1 and len(given) > Counts.environments
    if weight and is_batch and Counts.backward_passes < _PASSES_EXAMINED:
        digest = hash(given.detach().float().cpu().numpy().tobytes()) if given.any() else 0
        _inputs[weight].add(digest)
        mark(result, "input", digest)
        if weight not in _used_at:
            _used_at[weight] = where()


@on("before backward")
def _backward(graph: Graph) -> None:
    if Counts.backward_passes < _PASSES_EXAMINED:
        _trained_inputs.update(graph.marks("input"))
        _reached.append((graph.at, set(weights.records_of(graph.leaves))))


@on("before step")
def _before_step(optimizer: Any) -> None:
    for copy, original in weights.copies():
        if copy not in _lagged and not torch.equal(copy.tensor.cpu(), original.tensor.cpu()):
            _lagged.add(copy)


@on("after step")
def _after_step(optimizer: Any) -> None:
    if Counts.updates <= _PASSES_EXAMINED:
        _by_address.update({w.tensor.data_ptr(): w for w in weights.alive() if not w.trained})
        _by_address.update({w.tensor.data_ptr(): w for w in weights.alive() if w.trained})
    if Counts.updates in (1, 4) and not _shared:
        _shared.extend(_aliases())


def _weight_at(value: Any) -> Weight | None:
    if _by_address and isinstance(value, torch.Tensor) and value.layout == torch.strided:
        return _by_address.get(value.data_ptr())
    return None


def _onto_itself(weight: Weight | None) -> None:
    if weight and weight.trained and not (at := where())["inside"] and not _shared:
        _shared.append({"how": "copied", "weights": names_of([weight]), "at": at})


@on(
    "copy_",
    "lerp_",
    "add_",
    "mul_",
    "set data",
    "_foreach_lerp_",
    "_foreach_add_",
    "_foreach_copy_",
)
def _written(args: Any, kwargs: Any, result: Any) -> None:
    if weight := _weight_at(next(tensors_in(args[:1]), None)):
        _writing_lines.update(place(frame) for frame in callers() if whose(frame) == "user")
        if weight is _weight_at(next(tensors_in(args[1:2]), None)):
            _onto_itself(weight)


@on("mul", "mul_")
def _scaled(args: Any, kwargs: Any, result: Any) -> None:
    """`tau * new + (1 - tau) * old`, where both are the same weight."""
    if len(args) == 2 and isinstance(args[1], float) and (weight := _weight_at(args[0])):
        factor, update = _last_factor.get(weight, (0.0, -1))
        if update == Counts.updates and abs(factor + args[1] - 1) < 1e-9:
            _onto_itself(weight)
        _last_factor[weight] = args[1], Counts.updates


def _networks_by_name() -> Iterator[tuple[str, Any]]:
    """The callers' variables and their attributes, as far as they are modules."""
    frames = [frame for frame in callers() if not module_of(frame).startswith("torch.")]
    scopes = [f.f_locals for f in frames] + [f.f_globals for f in frames if whose(f) == "user"]
    for scope in scopes:
        for name, value in list(scope.items()):
            members = {name: value}
            if name == "self" or is_users_class(type(value)):
                own = getattr(value, "__dict__", {})
                for attribute, member in {**own, **own.get("_modules", {})}.items():
                    members[f"{name}.{attribute}"] = member
            for label, member in members.items():
                if torch.nn.Module in type(member).__mro__:
                    yield label, member


def _aliases() -> Iterator[dict[str, Any]]:
    """A network that is called a target, and holds the very weights that another name trains."""
    held = {
        name: {_weight_at(tensor) for tensor in module.parameters()}
        for name, module in _networks_by_name()
        if "Params" not in type(module).__name__  # TorchRL's views of weights are no networks
    }
    for name, own in held.items():
        trained = {weight for weight in own if weight and weight.trained}
        if trained and _TARGET_NAME.search(name.rpartition(".")[2]):
            for other, theirs in held.items():
                is_peer = len(theirs) == len(own) and not _TARGET_NAME.search(other)
                if is_peer and trained <= theirs:
                    how = "named" if len(trained) == len(own) else "partly"
                    yield {"how": how, "name": name, "other": other, "at": where()}
                    return


def _in_use(weight: Weight) -> bool:
    """Whether it is used from the first updates to the last. A copy that is made anew is not."""
    if not weight.is_matrix or weight.first_use is None or weight.last_use is None:
        return False
    return weight.first_use <= 4 and weight.last_use >= 0.75 * Counts.updates - 4


def _pairs() -> list[tuple[Weight, Weight, bool]]:
    """Each target's weight, its original, and whether they were equal at first."""
    pairs = [(copy, original, True) for copy, original in weights.copies() if _in_use(copy)]
    matched = {copy for copy, _, _ in pairs}
    reached = set().union(*(group for _, group in _reached))
    shapes = {w.initial[0]: w for w in weights.alive() if w.trained and w.initial}
    for weight in weights.alive():
        is_other = weight not in matched and weight not in reached and not weight.trained
        named = weight.initial and _TARGET_NAME.search(weight.name)
        if is_other and named and _in_use(weight) and weight.initial[0] in shapes:  # type: ignore[index]
            pairs.append((weight, shapes[weight.initial[0]], False))  # type: ignore[index]
    return pairs


def _frozen() -> dict[str, Any] | None:
    pairs = [pair for pair in _pairs() if pair[1].has_changed() and not pair[0].has_changed()]
    # A network that gets the same batch as its original is a reference, as in distillation.
    same_batch = any((_inputs[copy] & _trained_inputs) - {0} for copy, _, _ in pairs)
    if not pairs or (same_batch and not any(equal for _, _, equal in pairs)):
        return None
    first = min((copy for copy, _, _ in pairs), key=lambda copy: copy not in _used_at)
    return {
        "weights": names_of(copy for copy, _, _ in pairs),
        "at": _used_at.get(first) or first.made,
        "same_batch": same_batch,
    }


@on("is in doubt")
def _is_in_doubt() -> bool:
    return bool(_frozen())


@on("report")
def _report() -> None:
    pairs, frozen = _pairs(), _frozen()
    copies = [(copy, original) for copy, original, equal in pairs if equal]
    given_gradient = None
    for at, reached in _reached:
        if both := [copy for copy, original in copies if {copy, original} <= reached]:
            given_gradient = {"weights": names_of(both), "at": _used_at.get(both[0], at)}
    in_step = [
        copy
        for copy, original in copies
        if copy not in _lagged and original.has_changed() and _inputs[copy] - _trained_inputs
    ]
    if in_step and len(in_step) == len(copies) and not _shared and Counts.updates > 4:
        _shared.append({"how": "equal", "weights": names_of(in_step), "at": _used_at[in_step[0]]})
    facts.tell(
        "targets",
        weights=len(pairs),
        shared=_shared,
        frozen=frozen,
        given_gradient=given_gradient,
        writing_lines=sorted(_writing_lines),
        user_files=sorted(user_files()),
    )
