"""Keeps two `repro` commands from changing one file at once. Each would save the other's changes.

All runs of a user append the files that they are about to change to one list. A file belongs to
the first run in that list that has not yet put its files back.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path

#: A file in a run's journal. The driver locks it until the run's files are back.
RUNNING = "running"


def is_locked(path: Path) -> bool:
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


class Claims:
    def __init__(self, file: str, journal: str) -> None:
        self._file, self._journal = file, journal
        self._offset = 0
        self._claimed: set[str] = set()
        self._others: dict[str, list[str]] = {}

    def claim(self, key: str) -> str | None:
        """Returns the journal of the run that has claimed it first, if there is one."""
        if key in self._claimed:
            return None
        line = b"\n" + json.dumps([self._journal, key]).encode()
        with open(self._file, "a+b") as file:  # noqa: PTH123
            file.write(line)
            file.flush()
            end = file.tell()
            if end - len(line) > self._offset:
                file.seek(self._offset)
                self._learn(file.read(end - len(line) - self._offset))
            self._offset = end
        for other in self._others.get(key, ()):
            if other != self._journal and is_locked(Path(other, RUNNING)):
                return other
        self._claimed.add(key)
        return None

    def _learn(self, lines: bytes) -> None:
        for line in lines.splitlines():
            try:
                journal, key = json.loads(line)
            except ValueError:  # empty, or cut off by a full disk
                continue
            self._others.setdefault(key, []).append(journal)
