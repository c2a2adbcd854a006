"""A binary search over releases, some of which cannot be tested."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from rlconform.core.errors import InputError

Release = TypeVar("Release")


@dataclass(frozen=True)
class Boundary(Generic[Release]):
    last_same: Release
    first_different: Release
    #: Releases between the two that could not be tested; any of them may be the real first.
    untested: list[Release]
    before: str
    after: str


def bisect(
    releases: Sequence[Release], verdict: Callable[[Release], str | None]
) -> Boundary[Release]:
    """`verdict` returns None for a release to skip. The first and the last must differ."""
    ends = []
    for end in (releases[0], releases[-1]):
        if (found := verdict(end)) is None:
            raise InputError(f"{end} cannot be tested, so it cannot be an end of the search")
        ends.append(found)
    before, after = ends
    if before == after:
        raise InputError(f"{releases[0]} and {releases[-1]} give the same verdict: {before}")
    low, high, skipped = 0, len(releases) - 1, set()
    while untried := [index for index in range(low + 1, high) if index not in skipped]:
        middle = untried[len(untried) // 2]
        found = verdict(releases[middle])
        if found is None:
            skipped.add(middle)
        elif found == before:
            low = middle
        else:
            high, after = middle, found
    return Boundary(releases[low], releases[high], list(releases[low + 1 : high]), before, after)
