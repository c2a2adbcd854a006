"""A binary search for the release in which a benchmark's ratio moved.

A timing is noisy, unlike a verdict, so the search names a release only after it has
measured the step again. Any doubt ends in an `InputError`, which means "could not answer".
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic

from rlconform.core.errors import InputError
from rlconform.results.bisection import Boundary, Release, bisect
from rlconform.results.ratios import Speed, Trend, trend

#: How often a release is measured before it counts as too noisy to place.
_ATTEMPTS = 3
_BEFORE, _AFTER = "before", "after"
_ADVICE = "Measure on a quieter machine, or choose ends that lie closer together."


@dataclass(frozen=True)
class Step(Generic[Release]):
    boundary: Boundary[Release]
    #: Measured after the search, on the two sides of the boundary.
    before: Speed
    after: Speed
    #: The part of the change between the two ends that this step makes, on a logarithmic scale.
    share: float


@dataclass(frozen=True)
class _Ends:
    first: Speed
    last: Speed

    @property
    def direction(self) -> Trend:
        return trend(self.first, self.last)

    def side(self, speed: Speed) -> str | None:
        """The end that `speed` belongs with, or None if that is in doubt.

        Its whole interval must be nearer to that end, and it must surely differ from the other.
        """
        middle = math.sqrt(self.first.ratio * self.last.ratio)
        if speed.low <= middle <= speed.high:
            return None
        if (speed.ratio < middle) == (self.first.ratio < middle):
            return _BEFORE if trend(speed, self.last) is self.direction else None
        return _AFTER if trend(self.first, speed) is self.direction else None


def bisect_ratio(
    releases: Sequence[Release], measure: Callable[[Release], Speed | None]
) -> Step[Release]:
    """`measure` times a release anew at each call, and returns None for one to skip."""
    ends = _measure_ends(releases[0], releases[-1], measure)
    sides: dict[Release, str | None] = {releases[0]: _BEFORE, releases[-1]: _AFTER}
    unplaced: dict[Release, Speed] = {}

    def place(release: Release) -> tuple[str, Speed] | None:
        for _ in range(_ATTEMPTS):
            if (speed := measure(release)) is None:
                return None
            if side := ends.side(speed):
                return side, speed
            unplaced[release] = speed
        return None

    def side_of(release: Release) -> str | None:
        if release not in sides:
            placed = place(release)
            sides[release] = placed[0] if placed else None
        return sides[release]

    boundary = bisect(releases, side_of)
    old, new = boundary.last_same, boundary.first_different
    if doubts := [f"{r} measures {unplaced[r]}" for r in boundary.untested if r in unplaced]:
        raise InputError(
            f"the ratio moves between {old} and {new}, but {' and '.join(doubts)}, "
            f"which is surely like neither end. {_ADVICE}"
        )

    def confirm(release: Release) -> Speed:
        placed = place(release)
        if not placed or placed[0] != sides[release]:
            raise InputError(
                f"the search ended between {old} and {new}, but {release} did not measure the "
                f"same again. {_ADVICE}"
            )
        return placed[1]

    # In this order, a load that comes or goes meanwhile cannot favour one side.
    before, after, after_again, before_again = map(confirm, (old, new, new, old))
    if {trend(before, after), trend(before_again, after_again)} != {ends.direction}:
        raise InputError(
            f"the ratio passes the middle of its change between {old} and {new}, but {before} and "
            f"{after} do not surely differ: it may have moved in small steps. {_ADVICE}"
        )
    share = math.log(after.ratio / before.ratio) / math.log(ends.last.ratio / ends.first.ratio)
    return Step(boundary, before, after, share)


def _measure_ends(
    first: Release, last: Release, measure: Callable[[Release], Speed | None]
) -> _Ends:
    def timed(end: Release) -> Speed:
        if (speed := measure(end)) is None:
            raise InputError(f"{end} cannot be timed, so it cannot be an end of the search")
        return speed

    for _ in range(_ATTEMPTS):
        ends = _Ends(timed(first), timed(last))
        if ends.direction in (Trend.SLOWER, Trend.FASTER):
            return ends
        if ends.direction is Trend.UNCHANGED:
            raise InputError(f"{first} and {last} give the same ratio: {ends.first}, {ends.last}")
    raise InputError(
        f"it is too noisy to say whether {first} and {last} differ: {ends.first}, {ends.last}. "
        "Measure on a quieter machine."
    )
