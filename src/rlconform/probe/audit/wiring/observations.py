"""Keeps what each environment showed, and notices an observation that changes while it is held."""

from __future__ import annotations

import collections
import sys
from typing import Any, Iterator

from .. import facts
from .events import Counts, on

#: An observation that changes this often, and gains this many references, is being stored.
_HOLDERS = 6
_WATCHED_PARTS, _MOST_STEPS, _MOST_NUMBERS = 24, 30_000, 4096


class History:
    """The observations of one single environment, as the bytes of their float32 values."""

    def __init__(self) -> None:
        self.first: set[bytes] = set()
        self.later: set[bytes] = set()
        self.final: set[bytes] = set()
        self.count = 0

    def all(self) -> set[bytes]:
        return self.first | self.later | self.final


class _Part:
    """An array or a container that an environment has returned."""

    def __init__(self, value: Any) -> None:
        self.value, self.contents, self.changes = value, _contents(value), 0
        self.holders = self.fewest_holders = self._count_holders()

    def _count_holders(self) -> int:
        return sys.getrefcount(self.value)

    def look(self) -> None:
        holders = self._count_holders()
        self.fewest_holders = min(self.fewest_holders, holders)
        if (contents := _contents(self.value)) != self.contents:
            self.contents, self.holders = contents, holders
            self.changes += 1


class Observed:
    histories: dict[int, History] = collections.defaultdict(History)  # noqa: RUF012
    #: The number of values in an observation.
    sizes: set[int] = set()  # noqa: RUF012
    #: The line that stepped the environment, and whether an observation has changed afterwards.
    at: dict[str, Any] | None = None
    changed = False
    stored: dict[str, Any] | None = None
    count = 0


#: For each environment, the parts of its episode's first observation and of its latest ones.
_parts: dict[int, tuple[dict[int, _Part], dict[int, _Part]]] = {}


def _contents(value: Any) -> Any:
    if isinstance(value, dict):
        return [_contents(item) for item in value.values()]
    if isinstance(value, (list, tuple)):
        return [_contents(item) for item in value]
    return hash(value.tobytes()) if hasattr(value, "tobytes") else repr(value)[:40]


def _mutable_parts(value: Any) -> Iterator[Any]:
    if isinstance(value, (dict, list)):
        yield value
    if isinstance(value, (dict, tuple)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _mutable_parts(item)
    elif type(value).__name__ == "ndarray":
        yield value
        if type(value.base) is type(value) and value.base.size == value.size:
            yield value.base  # a view of a view refers to this


def _remember(history: History, observation: Any, call: str, flags: Any) -> None:
    import numpy as np

    is_numbers = isinstance(observation, np.ndarray) and observation.dtype.kind in "fiub"
    if is_numbers and observation.size <= _MOST_NUMBERS and history.count < _MOST_STEPS:
        Observed.sizes.add(observation.size)
        history.count += 1
        ended = any(np.any(flag) for flag in flags)
        group = history.first if call == "reset" else history.final if ended else history.later
        group.add(observation.astype(np.float32).tobytes())


@on("observation")
def _observed(
    env: Any, observation: Any, call: str, at: dict[str, Any], is_vector: bool, flags: Any
) -> None:
    Observed.count += 1
    if call == "step":
        Observed.at = Observed.at or at
    if not is_vector:
        _remember(Observed.histories[id(env)], observation, call, flags)
    if Observed.stored or (Observed.count > 2000 * Counts.environments and not Observed.changed):
        return
    first, latest = _parts.setdefault(id(env), ({}, {}))
    for part in [*first.values(), *latest.values()]:
        part.look()
        Observed.changed |= part.changes > 0
        if part.changes >= _HOLDERS and part.holders - part.fewest_holders >= _HOLDERS:
            Observed.stored = {"at": at, "holders": part.holders - part.fewest_holders}
    new = {id(v): v for v in _mutable_parts(observation) if id(v) not in {**first, **latest}}
    if call == "reset" and new:
        first.clear()
    (first if call == "reset" else latest).update({key: _Part(v) for key, v in new.items()})
    for key in list(latest)[: -max(2 * len(new), 2)]:
        if not latest[key].changes or len(latest) > _WATCHED_PARTS:
            del latest[key]


@on("report")
def _report() -> None:
    facts.tell(
        "observations", count=Observed.count, changed=Observed.changed, stored=Observed.stored
    )
