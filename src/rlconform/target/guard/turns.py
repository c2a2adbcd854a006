"""Makes `repro` commands take turns where they would change the same files."""

import contextlib
import hashlib
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from rlconform.target import system
from rlconform.target.guard import shared


@contextlib.contextmanager
def claims_file() -> Iterator[Path]:
    """The list that probe/tracer/claims.py keeps. The last run to leave it removes it."""
    if sys.platform == "win32":
        yield Path(system.short_temp_root(), "rlconform-claims")
        return
    import fcntl

    # Not in the state folder, of which each command may have its own.
    path = Path(system.short_temp_root(), f"rlconform-claims-{os.getuid()}")
    while True:
        with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600), "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            if not os.fstat(file.fileno()).st_nlink:  # it was removed while we waited
                continue
            try:
                yield path
            finally:
                with contextlib.suppress(OSError):
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    if os.fstat(file.fileno()).st_nlink:
                        path.unlink()
            return


class Turns:
    def __init__(self, home: Path, folder: Path, say: Callable[[str], None]) -> None:
        self._home, self._say = home, say
        name = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]
        self._locks = {"in this folder": FileLock(home / f"turn-{name}")}
        self._other_journal = ""

    def give_way(self, journal: str) -> None:
        """Makes the next turn wait for the run that owns this journal.

        From then on, all commands that had to wait for a file run one at a time.
        """
        self._other_journal = journal
        self._locks.setdefault("that changes the same file", FileLock(self._home / "turn-shared"))

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for which, lock in self._locks.items():
                try:
                    stack.enter_context(lock.acquire(timeout=0))
                except Timeout:
                    self._say(f"Waiting for another `rlconform repro` {which}.")
                    stack.enter_context(lock.acquire())
            running = Path(self._other_journal, shared.claims.RUNNING)
            while self._other_journal and shared.claims.is_locked(running):
                time.sleep(0.05)
            yield
