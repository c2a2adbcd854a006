"""Finds the usual mistakes that make a reference give just what the library gave."""

from __future__ import annotations

import itertools
from typing import Callable, Iterable, Sequence, TypeVar

from ...protocol.exact import TOLERANCE

#: Takes some mistakes, and gives the error that is left when the reference makes them.
Error = TypeVar("Error", bound=Callable[[Sequence[str]], float])


def explain(
    errors: Sequence[Error], mistakes: Iterable[str], most: int = 2
) -> tuple[list[str], Error | None]:
    """The mistakes that explain these comparisons, and the first comparison that none explain.

    Up to `most` mistakes are tried together for one comparison.
    """
    found: list[str] = []
    mistakes, failures = list(mistakes), 0
    for error in errors:
        if failures > 1 or (left := error(found)) <= TOLERANCE:
            continue
        effects = {name: error([*found, name]) for name in mistakes if name not in found}
        fitting = [[name] for name, effect in effects.items() if effect <= TOLERANCE]
        if len(fitting) > 1:
            fitting.sort(key=lambda more: _misfits(errors, found + more))
        if not fitting and not failures:  # groups take long, so they are given up after one try
            # A mistake that changes nothing by itself may still matter beside another.
            names = sorted(effects, key=lambda name: (effects[name] == left, effects[name]))
            groups = (itertools.combinations(names, size) for size in range(2, most + 1))
            tried = map(list, itertools.chain.from_iterable(groups))
            fitting = [*itertools.islice((g for g in tried if error(found + g) <= TOLERANCE), 1)]
        found, failures = found + (fitting[0] if fitting else []), failures + (not fitting)
    return found, next((error for error in errors if error(found) > TOLERANCE), None)


def _misfits(errors: Sequence[Error], mistakes: Sequence[str]) -> int:
    return sum(error(mistakes) > TOLERANCE for error in errors)
