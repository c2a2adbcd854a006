"""Gives every run the same files to start from, and leaves the user's as they were."""

import contextlib
import functools
import hashlib
import itertools
import json
import os
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from filelock import FileLock, Timeout

from rlconform.core import paths
from rlconform.core.errors import InputError
from rlconform.repro.guard.entries import Entry, read_journal
from rlconform.repro.guard.launcher import PROBLEM, Launch
from rlconform.target import system

_PROBLEM_BYTES = 4000
_SIGNALS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]


def _home() -> Path:
    """Not the cache: after a SIGKILL this may hold the only copy of a file."""
    base = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state").absolute()
    if os.access(next(filter(os.path.exists, (base, *base.parents))), os.W_OK):
        return base / "rlconform" / "originals"
    user = hashlib.sha256(os.fsencode(base)).hexdigest()[:8]
    return Path(tempfile.gettempdir(), f"rlconform-originals-{user}")


@functools.cache
def why_calls_are_unwatched() -> str:
    """Empty where system calls can be watched. Only a trial can tell."""
    if not system.LINUX:
        return "this is not Linux"
    with tempfile.TemporaryDirectory() as folder:
        journal = _new_journal(Path(folder, "journal"), [])
        words = Launch(os.devnull, str(journal)).words("/bin/sh", "-c", ': > "$0"', f"{folder}/new")
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if any(entry.path.name == "new" for entry in read_journal(journal)):
            return ""
        return done.stderr.strip().rpartition(": ")[2] or "this system does not allow it"


def _new_journal(folder: Path, unwatched: Sequence[Path]) -> Path:
    folder.mkdir()
    (folder / "unwatched").write_text(json.dumps([str(path.resolve()) for path in unwatched]))
    (folder / PROBLEM).write_bytes(b" " * _PROBLEM_BYTES)
    return folder


@contextlib.contextmanager
def _signals_put_off() -> Iterator[None]:
    """A Ctrl-C takes effect once the files are back."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    arrived: list[int] = []
    before = {n: signal.signal(n, lambda number, _: arrived.append(number)) for n in _SIGNALS}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        for number in arrived[:1]:
            signal.raise_signal(number)


class FileGuard:
    """One for all the runs of a command. Call `finish` at the end."""

    def __init__(self, folder: Path, environment: Mapping[str, str], say: Callable[[str], None]):
        self._home, self._say = _home(), say
        self._home.mkdir(parents=True, exist_ok=True, mode=0o700)
        #: What the user must know about the files. Each is also said at once.
        self.notes: list[str] = []
        self.unwatched_because = why_calls_are_unwatched()
        # Two commands in one folder take turns, or each would save what the other had changed.
        name = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]
        self._turn = FileLock(self._home / f"turn-{name}")
        with FileLock(self._home / "lock"):
            self._report_abandoned()
            self._store = Path(tempfile.mkdtemp(prefix="run-", dir=self._home))
            self._alive = FileLock(self._store / "lock")
            self._alive.acquire()
        ray = Path(environment.get("RAY_TMPDIR") or environment.get("TMPDIR") or "/tmp", "ray")
        # Ray's folder may belong to a cluster that is running.
        self._unwatched = [self._home, ray, *map(paths.cache_dir, ("bytecode", "inductor"))]
        #: For each run: its new paths, and where each waits. A folder is made anew.
        self._new: dict[str, list[tuple[Path, Path | None]]] = {}
        self._stranded = False
        self._numbers = itertools.count(1)
        #: The files that the runs wrote, and those of them that existed before.
        self.written: set[Path] = set()
        self.restored: set[Path] = set()
        if self.unwatched_because:
            self._note(
                f"System calls cannot be watched here ({self.unwatched_because}). Files that "
                "Python or torch.save changes are protected. Those that native code or a shell "
                "changes are not."
            )

    def _note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
            self._say(text)

    def _report_abandoned(self) -> None:
        for store in sorted(self._home.glob("run-*")):
            with contextlib.suppress(Timeout), FileLock(store / "lock", timeout=0):
                lost = [
                    entry
                    for journal in store.glob("journal-*")
                    for entry in read_journal(journal)
                    if entry.was == "file" and Path(entry.content).exists()
                    if entry.content_differs()
                ]
                for entry in lost:
                    self._note(
                        f"An earlier run could not put {entry.path} back. The original is "
                        f"{entry.content}; move it back, or delete it."
                    )
                if not lost:
                    shutil.rmtree(store, ignore_errors=True)

    @contextlib.contextmanager
    def watching(self, run: str, scratch: Path, stop: Callable[[], object]) -> Iterator[Path]:
        """Yields the run's journal. Afterwards it calls `stop`, and undoes the run's changes."""
        try:
            self._turn.acquire(timeout=0)
        except Timeout:
            self._say("Waiting for another `rlconform repro` in this folder.")
            self._turn.acquire()
        try:
            name = f"journal-{next(self._numbers)}"
            journal = _new_journal(self._store / name, [*self._unwatched, scratch])
            try:
                yield journal
            finally:
                with _signals_put_off():
                    stop()
                    self._undo(run, journal)
        finally:
            self._turn.release()

    def _undo(self, run: str, journal: Path) -> None:
        stranded, self._stranded = self._stranded, True
        entries = read_journal(journal)
        self._new[run] = []
        for entry in reversed(entries):
            if entry.now() not in ("absent", entry.was) and entry.was != "other":
                self._take_away(run, entry)
        failed = [entry for entry in entries if not self._put_back(entry)]
        problem = (journal / PROBLEM).read_bytes().decode(errors="replace").strip()
        if not failed:
            self._stranded = stranded
            shutil.rmtree(journal, ignore_errors=True)
        if problem:
            raise InputError(
                f"{run} was stopped before it changed a file, because no copy of that file could "
                f"be saved in {self._home}: {problem}. XDG_STATE_HOME chooses another place"
            )

    def _take_away(self, run: str, entry: Entry) -> None:
        """Only what the run made goes: a folder stays if somebody else has put a file in it."""
        waiting = self._store / f"new-{next(self._numbers)}"
        with contextlib.suppress(OSError):
            if (kind := entry.now()) == "folder":
                entry.path.rmdir()
                self._new[run].append((entry.path, None))
                return
            self.written.add(entry.path)
            if entry.was == "absent" and kind != "other":
                with contextlib.suppress(OSError):  # with no room for it, it is dropped
                    shutil.move(entry.path, waiting)
                    self._new[run].append((entry.path, waiting))
            entry.path.unlink(missing_ok=True)

    def _put_back(self, entry: Entry) -> bool:
        try:
            if entry.was == "file" and entry.content_differs():
                self.written.add(entry.path)
                if system.is_open_for_writing(entry.path):
                    raise OSError(0, "another program is writing it")
                self.restored.add(entry.path)
            entry.put_back()
        except OSError as error:
            where = f" The original is {entry.content}." if entry.was == "file" else ""
            self._note(f"{entry.path} could not be put back: {error.strerror}.{where}")
            return False
        return True

    def finish(self, wanted: Callable[[str, Path], bool]) -> None:
        """Bring back each new path that is `wanted` from the run of that name."""
        with _signals_put_off():
            for run, made in self._new.items():
                for path, waiting in reversed(made):
                    if wanted(run, path):
                        self._bring_back(path, waiting)
            self._alive.release()
            if not self._stranded:
                shutil.rmtree(self._store, ignore_errors=True)

    def _bring_back(self, path: Path, waiting: Path | None) -> None:
        try:
            if not os.path.lexists(path):
                (path.parent if waiting else path).mkdir(parents=True, exist_ok=True)
                if waiting:
                    shutil.move(waiting, path)
        except OSError as error:
            self._note(f"The new file {path} could not be kept: {error.strerror}.")
