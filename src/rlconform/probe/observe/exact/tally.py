"""Counts the values that match their reference, and keeps the first of each kind that does not."""

from __future__ import annotations

from typing import Any, Callable, Mapping

import numpy as np

from ...envs.numbered import flat
from ...protocol.exact import TOLERANCE, Comparison, Comparisons, Mismatch

#: Below this size, a value's error is measured against this size.
_SMALLEST = 0.1


def error_of(found: Any, right: Any) -> float:
    found, right = flat(found), flat(right)
    if found.shape != right.shape or not np.isfinite(found).all():
        return float("inf")
    return float(np.abs(found - right).max() / max(np.abs(right).max(), _SMALLEST))


def matches(found: Any, right: Any) -> bool:
    return error_of(found, right) <= TOLERANCE


def shown(value: Any) -> str:
    if isinstance(value, (str, bool, np.bool_)):
        return str(value)
    numbers = [f"{number:.4g}" for number in flat(value)]
    more = ", ..." * (len(numbers) > 4)
    return numbers[0] if len(numbers) == 1 else f"[{', '.join(numbers[:4])}{more}]"


class Tally:
    def __init__(self) -> None:
        self._comparisons: dict[str, Comparison] = {}

    def _count(self, quantity: str) -> Comparison:
        empty = Comparison(quantity=quantity, count=0, error=0.0, mismatches=[])
        comparison = self._comparisons.setdefault(quantity, empty)
        comparison["count"] += 1
        return comparison

    def match(self, quantity: str, error: float = 0.0) -> None:
        comparison = self._count(quantity)
        comparison["error"] = max(comparison["error"], error)

    def mismatch(
        self, quantity: str, where: str, found: Any, right: Any, mistake: str = ""
    ) -> None:
        mismatches = self._count(quantity)["mismatches"]
        for earlier in mismatches:
            if earlier["mistake"] == mistake:
                earlier["count"] += 1
                return
        mismatches.append(
            Mismatch(count=1, where=where, found=shown(found), right=shown(right), mistake=mistake)
        )

    def expect(
        self, quantity: str, holds: bool, where: str, found: Any, right: Any, mistake: str = ""
    ) -> None:
        if holds:
            self.match(quantity)
        else:
            self.mismatch(quantity, where, found, right, mistake)

    def compare(
        self,
        quantity: str,
        where: str,
        found: Any,
        right: Any,
        mistakes: Mapping[str, Any] | Callable[[], Mapping[str, Any]] = dict,
    ) -> None:
        """`mistakes` has the value that each usual mistake would lead to.

        Where those take long to compute, it is a function, which is called only for a mismatch.
        """
        if (error := error_of(found, right)) <= TOLERANCE:
            return self.match(quantity, error)
        usual = mistakes() if callable(mistakes) else mistakes
        fitting = (name for name, value in usual.items() if matches(found, value))
        self.mismatch(quantity, where, found, right, next(fitting, ""))

    def facts(self) -> Comparisons:
        return {"comparisons": list(self._comparisons.values())}
