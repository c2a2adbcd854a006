"""What the driver asks of this run, and the notes that go back to it."""

from __future__ import annotations

import json
import os
from typing import Any, NamedTuple

FOLDER = os.environ["RLCONFORM_TRACE"]
with open(f"{FOLDER}/plan", "rb") as _file:  # noqa: PTH123
    _PLAN = json.load(_file)

#: Whether this run is an experiment, and the keys of the suspects that it leaves free.
PINNING: bool = _PLAN["pinning"]
RELEASED: frozenset[str] = frozenset(_PLAN["released"])
#: Whether clocks, process IDs and entropy are pinned in installed packages too.
WIDE: bool = _PLAN["wide"]
#: Installed packages that count as the user's code.
OWN: list[str] = _PLAN["own"]
#: The optimizer step after which a process waits to be ended.
LAST_STEP: int | None = _PLAN["last_step"]
#: The step at which `--steps` ends every run, so that all networks are checked there.
FINAL_CHECK: int | None = _PLAN["final_check"]
#: The stage and the line number of the record to look at closely.
ZOOM: tuple[str, int] | None = _PLAN["zoom"]
#: Folder listings come in no promised order, so every second plain run gets them backwards.
REVERSE_LISTINGS: bool = _PLAN["perturb"]
#: Where a pinned clock starts.
EPOCH: float = _PLAN["epoch"]
#: Where Python itself must save files before it changes them, because no system call is watched.
JOURNAL: str | None = _PLAN["journal"]
#: In a run of `rlconform audit`: the `part` of probe/audit to install, and that part's settings.
AUDIT: dict[str, Any] = _PLAN["audit"]

PINNED_SEED = 20_240_229
#: The file guard lets an `open` with this mode through at once. The kernel ignores its high bit.
_UNWATCHED_MODE = 0o200644
_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
process_id = os.getpid
_noted: set[tuple[str, str]] = set()


class Place(NamedTuple):
    file: str | None = None
    line: int | None = None


def note(topic: str, key: str = "", **fields: Any) -> None:
    """Tell the driver something, once for each process. It reads this as a `Note`."""
    if (topic, key) not in _noted:
        _noted.add((topic, key))
        told = {"topic": topic, "key": key, "process": process_id(), **fields}
        append("notes", json.dumps(told) + "\n")


def has_noted(topic: str) -> bool:
    """Whether any process of the run has made a note on this topic."""
    with open(f"{FOLDER}/notes", "rb") as file:  # noqa: PTH123
        return f'{{"topic": "{topic}",'.encode() in file.read()


def forget_notes() -> None:
    _noted.clear()


def append(name: str, text: str) -> None:
    file = os.open(f"{FOLDER}/{name}", _APPEND, _UNWATCHED_MODE)
    try:
        data = text.encode(errors="replace")
        while data:
            data = data[os.write(file, data) :]
    finally:
        os.close(file)


def key_of(kind: str, made: Place, user: Place | None = None) -> str:
    return f"{kind} {made.file}:{made.line} {user and user.line}"


def pinned(kind: str, made: Place, user: Place | None = None, key: str = "", **fields: Any) -> bool:
    """Report a suspect, and say whether this run holds it still."""
    key = key or key_of(kind, made, user)
    note("suspect", key, kind=kind, made=made, user=user or made, **fields)
    return key not in RELEASED
