"""Follows each gradient from the backward pass that made it to the optimizer step that uses it."""

from __future__ import annotations

import collections
from typing import Any

from .. import facts
from ..facts import where
from . import backups, weights
from .events import Counts, key_of, on
from .graph import Graph, tensors_in
from .weights import Weight, names_of


class _Pass:
    """One backward pass, and the optimizers that have stepped with what it left."""

    def __init__(self, at: dict[str, Any]) -> None:
        self.at, self.round = at, Counts.rounds
        self.used_by: set[_Optimizer] = set()


class _Flow:
    """What has happened to one weight's gradient."""

    def __init__(self) -> None:
        #: The passes that its present gradient is the sum of.
        self.passes: list[_Pass] = []
        self.last: _Pass | None = None
        self.received = 0
        #: How often a gradient was cleared that no step had used.
        self.discarded = 0
        self.was_nonzero = self.stepped_nonzero = self.stepped_since_last = False


class _Optimizer:
    def __init__(self, optimizer: Any) -> None:
        self.optimizer, self.made = optimizer, where()
        self.steps = self.steps_with_rate = 0
        self.stepped_at: dict[str, Any] = {}


_optimizers: dict[int, _Optimizer] = {}
_flows: dict[Weight, _Flow] = collections.defaultdict(_Flow)
#: For each optimizer that has stepped with an old gradient: the fact to report.
_stale: dict[_Optimizer, dict[str, Any]] = {}
#: The lines that took a tensor out of the graph since the last action, each with its node.
_cuts: dict[Any, tuple[dict[str, Any], Any]] = {}
_cut_at: dict[Weight, dict[str, Any]] = {}
_CUTS_FOLLOWED = 4


def _is_nonzero(weight: Weight) -> bool:
    gradient = getattr(weight.tensor, "grad", None)
    return gradient is not None and (gradient.is_sparse or bool((gradient != 0).any()))


def _notice_clearing(weight: Weight) -> None:
    flow = _flows[weight]
    if flow.passes and not _is_nonzero(weight):
        flow.discarded += not flow.stepped_since_last
        flow.passes = []


@on("optimizer made")
def _made(optimizer: Any) -> None:
    _optimizers.setdefault(id(optimizer), _Optimizer(optimizer))


@on("set grad")
def _assigned(args: Any, kwargs: Any, result: Any) -> None:
    """A gradient that is set by hand replaces the old one."""
    if args[1] is not None and (weight := weights.KNOWN.get(id(args[0]))):
        _flows[weight].passes = []


@on("detach", "get data", "tensor", "item", "argmax")
def _cut(args: Any, kwargs: Any, result: Any) -> None:
    if Counts.backward_passes < _CUTS_FOLLOWED:
        for tensor in tensors_in(args):
            if tensor.grad_fn is not None:
                at = where()
                _cuts[key_of(at)] = at, tensor.grad_fn
                return


@on("acted")
def _acted() -> None:
    _cuts.clear()


@on("before backward")
def _before_backward(graph: Graph) -> None:
    for weight in weights.records_of(graph.leaves):
        weight.remember()
        _notice_clearing(weight)
    for at, node in _cuts.values():
        for weight in weights.under([node]):
            _cut_at.setdefault(weight, at)
    _cuts.clear()


@on("after backward")
def _after_backward(graph: Graph) -> None:
    this = _Pass(graph.at)
    for weight in weights.records_of(graph.leaves):
        flow = _flows[weight]
        flow.last, flow.stepped_since_last = this, False
        flow.received += 1
        if _is_nonzero(weight):
            flow.was_nonzero = True
            flow.passes = [*flow.passes[:8], this]


def _note_gradients(held: list[Weight]) -> None:
    for weight in held:
        flow = _flows[weight]
        weight.trained |= weight.tensor.grad is not None
        flow.stepped_nonzero = flow.stepped_nonzero or _is_nonzero(weight)


@on("before step")
def _before_step(optimizer: Any) -> None:
    held = weights.held_by(optimizer)
    for weight in held:
        weight.remember()
        _notice_clearing(weight)
    _note_gradients(held)


@on("after step")
def _after_step(optimizer: Any) -> None:
    """Looks for old gradients only now, since a closure does its backward pass inside the step."""
    _made(optimizer)
    this, held = _optimizers[id(optimizer)], weights.held_by(optimizer)
    this.steps += 1
    this.steps_with_rate += any(group.get("lr", 1) != 0 for group in optimizer.param_groups)
    this.stepped_at = this.stepped_at or where()
    _note_gradients(held)
    for weight in held:
        if old := _old_pass(this, _flows[weight].passes):
            fact = {"at": this.stepped_at, "weights": [], "backward": old.at}
            fact = _stale.setdefault(this, {**fact, "foreign": this not in old.used_by})
            fact["weights"] = [*dict.fromkeys([*fact["weights"], *names_of([weight])])]
    for weight in held:
        _flows[weight].stepped_since_last = True
        for one in _flows[weight].passes:
            one.used_by.add(this)


def _old_pass(optimizer: _Optimizer, passes: list[_Pass]) -> _Pass | None:
    """A pass that this optimizer has used before, or another optimizer's of an earlier round."""
    for one in passes:
        foreign = one.used_by and one.round < passes[-1].round and one.at != passes[-1].at
        if optimizer in one.used_by or foreign:
            return one
    return None


def _unoptimised() -> list[dict[str, Any]]:
    """Weights that get gradients and never change, by the optimizer that holds them."""
    holder = {w: one for one in _optimizers.values() for w in weights.held_by(one.optimizer)}
    holder.update(
        {w: o for o in _optimizers.values() if o.steps for w in weights.held_by(o.optimizer)}
    )
    targets = {copy for copy, _ in weights.copies()} | backups.only_in_backups()
    groups = collections.defaultdict(list)
    for weight in weights.alive():
        flow, optimizer = _flows[weight], holder.get(weight)
        lasts = flow.received > 1 or (flow.received and weight.is_parameter)
        idle = not (optimizer and optimizer.steps_with_rate)
        if lasts and idle and weight not in targets and not weight.has_changed():
            groups[optimizer].append(weight)
    found = []
    for optimizer, group in groups.items():
        last = _flows[group[0]].last
        assert last
        nearest = (
            optimizer or next(iter(last.used_by), None) or next(iter(_optimizers.values()), None)
        )
        found.append(
            {
                "weights": names_of(group),
                "at": nearest.made if nearest else last.at,
                "held": bool(optimizer),
                "steps": optimizer.steps if optimizer else 0,
                "discarded": min(_flows[weight].discarded for weight in group),
            }
        )
    return found


def _why_no_gradient(weight: Weight) -> str:
    flow = _flows[weight]
    if not weight.tensor.requires_grad:
        return "frozen"
    if flow.was_nonzero:
        return "cleared"
    if flow.received:
        return "zero"
    return "unused" if weight.last_use is None else "cut"


def _without_gradient() -> list[dict[str, Any]]:
    targets = {copy for copy, _ in weights.copies()}
    found = []
    for one in _optimizers.values():
        held = weights.held_by(one.optimizer) if one.steps else []
        groups = collections.defaultdict(list)
        for weight in held:
            flow = _flows[weight]
            if not (flow.stepped_nonzero or weight in targets):
                groups[_why_no_gradient(weight)].append(weight)
        for why, group in groups.items():
            cut = next((_cut_at[weight] for weight in group if weight in _cut_at), None)
            at = {"cut": cut, "unused": group[0].made, "frozen": group[0].made}.get(why)
            fact = {"weights": names_of(group), "why": why, "at": at or one.stepped_at}
            found.append({**fact, "all": len(group) == len(held)})
    return found


@on("is in doubt")
def _is_in_doubt() -> bool:
    waits = any(fact["why"] in ("cut", "zero") for fact in _without_gradient())
    return waits or bool(_unoptimised())


@on("report")
def _report() -> None:
    facts.tell(
        "gradients",
        weights=sum(len(weights.held_by(o.optimizer)) for o in _optimizers.values() if o.steps),
        most_steps=max((one.steps for one in _optimizers.values()), default=0),
        any_nonzero=any(flow.was_nonzero or flow.stepped_nonzero for flow in _flows.values()),
        unoptimised=_unoptimised(),
        without_gradient=_without_gradient(),
        stale=list(_stale.values()),
    )
