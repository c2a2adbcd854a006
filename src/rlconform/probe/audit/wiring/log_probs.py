"""Compares the probability of an action in the update with that when it was chosen.

Until a policy's weights first change, the two must be equal. A program that forms their ratio shows
that itself. For one that does not, the update's values are looked up among those of the sampling.
"""

from __future__ import annotations

import math
from typing import Any

import torch

from ...runtime.patching import replace_method
from ...tracer.frames import callers, module_of
from .. import facts
from ..facts import where
from . import weights
from .events import Counts, emit, on
from .graph import Graph, inputs_of, is_transformed, kind_of, mark, unwatched

_DISTRIBUTIONS = ("Categorical", "Normal", "MultivariateNormal", "Beta", "Bernoulli")
_RESHAPES = {"Sum", "View", "Squeeze", "Unsqueeze", "ReshapeAlias", "Gather", "Cat", "Stack"}
#: Rounding stays far below the first. Half precision and a GPU's TF32 need the second.
_TOLERANCE, _COARSE_TOLERANCE = 1e-4, 5e-2
_MOST_SAMPLES = 50_000
_RATIOS_EXAMINED = 16


class _Seen:
    #: The log-probability of each sample that was drawn before the first update.
    sampled: list[Any] = []  # noqa: RUF012
    last_sample: Any = None
    inside = False
    actions = 0
    #: Why the two may differ: "noise", "dropout" or "batch normalisation".
    cause = ""
    coarse = False
    ratio: dict[str, Any] | None = None
    lookup: dict[str, Any] | None = None
    #: For later ratios of the first round, after the weights have changed: whether each is 1.
    later: list[bool] = []  # noqa: RUF012
    later_at: dict[str, Any] | None = None


def _tolerance() -> float:
    return _COARSE_TOLERANCE if _Seen.coarse else _TOLERANCE


def _summary(gaps: Any, at: dict[str, Any]) -> dict[str, Any]:
    differing = int((~(gaps <= _tolerance())).sum())
    fact = {"at": at, "rows": len(gaps), "differing": differing, "cause": _Seen.cause}
    return {**fact, "largest": float(gaps.nan_to_num(math.inf).max())}


def _note_ratio(tensor: Any, logarithm: Any) -> None:
    if Counts.rounds or not Counts.stepped_at or len(_Seen.later) >= _RATIOS_EXAMINED:
        return
    gaps, at = logarithm.detach().abs().flatten(), where()
    if any(weight.has_changed() for weight in weights.under([tensor.grad_fn])):
        _Seen.later.append(not gaps.any())
        _Seen.later_at = at
    else:
        tensor.register_hook(lambda gradient: emit("ratio's gradient", gaps, gradient, at) and None)


@on("ratio's gradient")
def _weigh(gaps: Any, gradient: Any, at: dict[str, Any]) -> None:
    """Padding has no gradient, and may hold anything."""
    if _Seen.ratio is None and gradient is not None and gradient.any():
        _Seen.ratio = _summary(gaps[gradient.flatten() != 0], at)


@on("clamp", "clip")
def _clamped(args: Any, kwargs: Any, result: Any) -> None:
    """PPO clips its ratio around 1, or the ratio's logarithm around 0."""
    bounds = [*args[1:], *(kwargs[name] for name in ("min", "max") if name in kwargs)]
    if not (args and result.requires_grad and len(bounds) == 2) or Counts.rounds:
        return
    if all(isinstance(one, float) or getattr(one, "shape", None) == () for one in bounds):
        low, high = map(float, bounds)
        if 0.4 < low < 1 < high < 1.6:
            _note_ratio(args[0], args[0].detach().log())
        elif -1 < low < 0 < high < 1 and abs(math.exp(low) + math.exp(high) - 2) < 1e-6:
            _note_ratio(args[0], args[0])


@on("exp")
def _exponential(args: Any, kwargs: Any, result: Any) -> None:
    """The ratio of an algorithm that does not clip: `exp(log_prob - stored)`."""
    node = args[0].grad_fn if args and not Counts.rounds else None
    if node is not None and kind_of(node) == "Sub" and len(inputs_of(node)) == 1:
        node = inputs_of(node)[0]
        while "log_prob" not in node.metadata and kind_of(node) in _RESHAPES:
            node = inputs_of(node)[0]
        if "log_prob" in node.metadata and _samples_every_action() and result.requires_grad:
            _note_ratio(result, args[0])


def _samples_every_action() -> bool:
    """A vector environment may take several steps of its members for one sample."""
    return bool(_Seen.sampled) and len(_Seen.sampled) * Counts.environments >= _Seen.actions > 0


@on("uniform_", "normal_", "randn", "randn_like", "rand", "rand_like", "normal")
def _drawn(args: Any, kwargs: Any, result: Any) -> None:
    if not Counts.updates and not module_of(next(callers())).startswith("torch."):
        _Seen.cause = _Seen.cause or "noise"


@on("dropout", "dropout2d")
def _dropout(args: Any, kwargs: Any, result: Any) -> None:
    if kwargs.get("training") and kwargs.get("p"):
        _Seen.cause = "dropout"


@on("batch_norm")
def _batch_norm(args: Any, kwargs: Any, result: Any) -> None:
    if kwargs.get("training"):
        _Seen.cause = "batch normalisation"


@on("layer")
def _layer(given: Any, weight: Any, result: Any) -> None:
    _Seen.coarse |= result.is_cuda or result.dtype in (torch.float16, torch.bfloat16)


@on("acted")
def _acting() -> None:
    _Seen.actions += 1
    _Seen.cause = ""


@on("sampled")
def _keep_sample(distribution: Any, sample: Any) -> None:
    _Seen.last_sample = sample
    if len(_Seen.sampled) < _MOST_SAMPLES:
        with torch.no_grad():
            _Seen.sampled.append(distribution.log_prob(sample).flatten().float().cpu())


@on("log_prob")
def _mark_log_prob(value: Any, result: Any) -> None:
    is_fresh = value is _Seen.last_sample or value.requires_grad
    mark(result, "log_prob", None if is_fresh else (result.detach(), where()))


@on("before backward")
def _look_up(graph: Graph) -> None:
    recomputed = [one for one in graph.marks("log_prob") if one] if not Counts.updates else []
    if recomputed and _Seen.lookup is None and _samples_every_action():
        known = torch.cat(_Seen.sampled).sort().values
        values = torch.cat([one.flatten().float().cpu() for one, _ in recomputed])
        if len(values) <= len(known) and len(_Seen.sampled) < _MOST_SAMPLES:
            above = torch.searchsorted(known, values).clamp(max=len(known) - 1)
            nearest = torch.stack([known[above], known[(above - 1).clamp(min=0)]])
            _Seen.lookup = _summary((nearest - values).abs().min(0).values, recomputed[0][1])


def _watched(event: str) -> Any:
    def call(real: Any, distribution: Any, *args: Any, **kwargs: Any) -> Any:
        if Counts.rounds or _Seen.inside:
            return real(distribution, *args, **kwargs)
        _Seen.inside = True
        try:
            result = real(distribution, *args, **kwargs)
            if not is_transformed():
                with unwatched():
                    if event == "log_prob":
                        emit(event, [*args, *kwargs.values()][0], result)
                    elif not Counts.updates:
                        emit(event, distribution, result)
        finally:
            _Seen.inside = False
        return result

    return call


@on("torch imported")
def _install() -> None:
    for name in _DISTRIBUTIONS:
        cls = getattr(torch.distributions, name)
        replace_method(cls, "log_prob", _watched("log_prob"))
        for method in ("sample", "rsample"):
            if method in vars(cls):
                replace_method(cls, method, _watched("sampled"))


@on("report")
def _report() -> None:
    always_one = len(_Seen.later) > 1 and all(_Seen.later)
    stuck_at = _Seen.later_at if always_one else None
    facts.tell("log-probs", ratio=_Seen.ratio, lookup=_Seen.lookup, stuck_at=stuck_at)
