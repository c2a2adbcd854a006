"""How the rewards that come out of some code relate to those that went in."""

import itertools
import math
import statistics
from collections.abc import Mapping, Sequence
from typing import NamedTuple

#: Ranks that agree so well belong together, and those that agree so little do not.
_SAME, _RELATED = 0.9, 0.55
_LEAST_PAIRS = 20
_LAGS = (1, -1, 2, -2)


class Sample(NamedTuple):
    given: float
    got: float
    #: The rewards that were given so many steps earlier in the episode. Later ones are negative.
    neighbours: Mapping[int, float]


class Relation(NamedTuple):
    #: "equal", "reshaped", "unrelated", "dropped", "partly-dropped", "shifted" or "negated".
    kind: str
    #: What the rewards are, as in "clipped to -1 and 1".
    words: str


def _ranks(values: Sequence[float]) -> list[int]:
    ordered = sorted(values)
    return [2 * ordered.index(value) + ordered.count(value) for value in values]


def _agreement(pairs: Sequence[tuple[float, float]]) -> float:
    """Spearman's correlation, or that of the signs where this is higher, as after a clipping."""
    if len(pairs) < _LEAST_PAIRS or any(len(set(side)) < 2 for side in zip(*pairs, strict=True)):
        return 0
    ranks = statistics.correlation(*map(_ranks, zip(*pairs, strict=True)))
    signs = statistics.mean(math.copysign(1, a * b) * bool(b) for a, b in pairs)
    return max(ranks, signs, key=abs)


def _close(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=1e-4, abs_tol=1e-4)


def _is_monotonic(pairs: Sequence[tuple[float, float]]) -> bool:
    """A larger reward never comes out smaller."""
    return all(b >= a or _close(a, b) for (_, a), (_, b) in itertools.pairwise(sorted(pairs)))


def _reshaping(pairs: Sequence[tuple[float, float]]) -> str:
    low, high = min(got for _, got in pairs), max(got for _, got in pairs)
    if all(_close(min(max(given, low), high), got) for given, got in pairs):
        return f"clipped to lie between {low:.4g} and {high:.4g}"
    slope, offset = statistics.linear_regression(*zip(*pairs, strict=True))
    if all(math.isclose(slope * a + offset, b, rel_tol=1e-3, abs_tol=1e-3) for a, b in pairs):
        scaled = [f"scaled by {slope:.4g}"] * (not _close(slope, 1))
        return " and ".join(scaled + [f"moved by {offset:.4g}"] * (abs(offset) > 1e-3))
    if all(got == math.copysign(1, given) for given, got in pairs):
        return "reduced to their signs"
    if _is_monotonic(pairs):
        return "reshaped by a rising function"
    if all(given * got > 0 for given, got in pairs):
        return "scaled by a factor that changes, as by a running normaliser"
    return "joined by another term, such as a bonus"


def relation(samples: Sequence[Sample]) -> Relation | None:
    """None if there are too few samples. The given rewards are random, and never zero."""
    if len(samples) < _LEAST_PAIRS:
        return None
    pairs = [(sample.given, sample.got) for sample in samples]
    if all(_close(*pair) for pair in pairs):
        return Relation("equal", "as they were given")
    if not any(got for _, got in pairs):
        return Relation("dropped", "all zero")
    agreement = _agreement(pairs)
    for lag in _LAGS if abs(agreement) < _RELATED else ():
        if _agreement([(s.neighbours[lag], s.got) for s in samples if lag in s.neighbours]) > _SAME:
            steps = "a step" if abs(lag) == 1 else f"{abs(lag)} steps"
            return Relation("shifted", f"{steps} {'late' if lag > 0 else 'early'}")
    kept = [pair for pair in pairs if pair[1]]
    if len(kept) < len(pairs) and _is_monotonic(kept) and not _is_monotonic(pairs):
        return Relation("partly-dropped", f"zero in {len(pairs) - len(kept)} of {len(pairs)} steps")
    if agreement < -_RELATED:
        return Relation("negated", "negated")
    if agreement > _RELATED or (_is_monotonic(pairs) and len({got for _, got in pairs}) > 1):
        return Relation("reshaped", _reshaping(pairs))
    return Relation("unrelated", "replaced by others")


def neighbours(rewards: Sequence[float], at: int) -> dict[int, float]:
    """For the step `at` of an episode with these rewards."""
    return {lag: rewards[at - lag] for lag in _LAGS if 0 <= at - lag < len(rewards)}
