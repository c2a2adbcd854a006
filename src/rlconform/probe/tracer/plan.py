"""What the driver asks of this run, and the notes that go back to it."""

from __future__ import annotations

import json
import os
from typing import Any, NamedTuple

FOLDER = os.environ.get("RLCONFORM_TRACE", "")
_PLAN: dict[str, Any] = json.loads(os.environ.get("RLCONFORM_PLAN", "{}"))

#: Whether this run is an experiment, and the suspects that it leaves free.
PINNING: bool = _PLAN.get("pinning", False)
RELEASED: list[str] = _PLAN.get("released", [])
#: The optimizer step after which a process waits to be ended.
LAST_STEP: int | None = _PLAN.get("last_step")
#: The stage and the line number of the record to look at closely.
ZOOM: list[Any] | None = _PLAN.get("zoom")
#: Folder listings come in no promised order, so every second plain run gets them backwards.
REVERSE_LISTINGS: bool = _PLAN.get("reverse_listings", False)
#: Where a pinned clock starts.
EPOCH: float = _PLAN.get("epoch", 0.0)

PINNED_SEED = 20_240_229
_noted: set[str] = set()


class Place(NamedTuple):
    file: str | None = None
    line: int | None = None


def note(topic: str, key: str, **facts: Any) -> None:
    """Tell the driver something, once for each process."""
    if topic + key not in _noted:
        _noted.add(topic + key)
        append("notes", json.dumps({"topic": topic, "key": key, **facts}) + "\n")


def append(name: str, text: str) -> None:
    file = os.open(f"{FOLDER}/{name}", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    try:
        os.write(file, text.encode())
    finally:
        os.close(file)


def pinned(kind: str, made: Place, user: Place | None = None, key: str = "", **facts: Any) -> bool:
    """Report a suspect, and say whether this run holds it still."""
    key = key or f"{kind} {made.file}:{made.line} {user and user.line}"
    note("suspect", key, kind=kind, made=made, user=user or made, **facts)
    return key not in RELEASED
