"""Finds the usual mistakes that make a reference give just what the library gave."""

from __future__ import annotations

import itertools
from typing import Callable, Iterable, Sequence

from ...protocol.exact import TOLERANCE

#: Takes some mistakes, and gives the error that is left when the reference makes them.
Error = Callable[[Sequence[str]], float]


def explain(errors: Sequence[Error], mistakes: Iterable[str]) -> tuple[list[str], Error | None]:
    """The mistakes that explain the most of these comparisons, and the first that none explains."""
    found: list[str] = []
    mistakes, unexplained = list(mistakes), None
    for error in errors:
        if (left := error(found)) <= TOLERANCE:
            continue
        effects = {name: error([*found, name]) for name in mistakes if name not in found}
        fitting = [[name] for name, effect in effects.items() if effect <= TOLERANCE]
        if not fitting and not unexplained:  # pairs take long, so they are tried only once
            names = sorted((name for name in effects if effects[name] != left), key=effects.get)
            pairs = map(list, itertools.combinations(names, 2))
            fitting = [*itertools.islice((p for p in pairs if error(found + p) <= TOLERANCE), 1)]
        if not fitting:
            if unexplained:
                break
            unexplained = error
            continue
        if len(fitting) > 1:
            fitting.sort(key=lambda more: _misfits(errors, found + more))
        found = found + fitting[0]
    return found, next((error for error in errors if error(found) > TOLERANCE), None)


def _misfits(errors: Sequence[Error], mistakes: Sequence[str]) -> int:
    return sum(error(mistakes) > TOLERANCE for error in errors)
