"""What Tune's TensorBoard logger should have written, worked out from a trial's results."""

import functools
import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from rlconform.core.errors import InputError

PREFIX = "ray/tune/"
_LEFT_OUT = {"config", "pid", "timestamp", "time_total_s", "training_iteration"}
_ODD_CHARACTER = re.compile(r"[^-/\w.]")


class Rounded(float):
    """A number from a table, which is only as exact as the digits that were kept."""

    slack = 0.0


class Expected:
    def __init__(self) -> None:
        self.steps, self.values, self.slack = array("q"), array("f"), array("f")


@dataclass
class Reference:
    series: defaultdict[str, Expected] = field(default_factory=lambda: defaultdict(Expected))
    results: int = 0


@functools.lru_cache(maxsize=100_000)
def _tag(key: str) -> str:
    return PREFIX + _ODD_CHARACTER.sub("_", key)


def step_of(result: dict[str, Any], where: str) -> int:
    step = result.get("timesteps_total") or result.get("training_iteration")
    if not isinstance(step, int | float) or not abs(step) < 2**63:
        raise InputError(f"{where} has no number in timesteps_total or training_iteration")
    return int(step)


def metrics(result: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each tag with its number or boolean, in the logger's order of keys."""
    for key, value in result.items():
        if not prefix and key.partition("/")[0] in _LEFT_OUT:
            continue
        if isinstance(value, dict):
            yield from metrics(value, f"{prefix}{key}/")
        elif isinstance(value, int | float) and value == value:
            too_big = isinstance(value, int) and value.bit_length() > 1000
            yield _tag(prefix + key), (math.inf if value > 0 else -math.inf) if too_big else value


def expect(results: Iterable[tuple[str, dict[str, Any]]]) -> Reference:
    """`results` pairs each result with where it stands, for messages.

    Python's booleans are logged and NumPy's are not, and a results file shows both alike, so no
    boolean is expected.
    """
    reference = Reference()
    for where, result in results:
        step = step_of(result, where)
        reference.results += 1
        for tag, value in metrics(result):
            if not isinstance(value, bool):
                series = reference.series[tag]
                series.steps.append(step)
                series.values.append(value)
                series.slack.append(value.slack if isinstance(value, Rounded) else 0.0)
    return reference
