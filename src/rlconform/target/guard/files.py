"""Gives every run the same files to start from, and leaves the user's as they were."""

import contextlib
import functools
import hashlib
import itertools
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from filelock import FileLock

from rlconform.core import paths
from rlconform.core.errors import InputError
from rlconform.target import system
from rlconform.target.guard import abandoned, mounts, shared, sidecars, signals
from rlconform.target.guard.entries import read_journal
from rlconform.target.guard.launcher import Launch
from rlconform.target.guard.new_files import NewFiles
from rlconform.target.guard.restore import Restorer
from rlconform.target.guard.turns import Turns, claims_file

#: Work on the files is first reported after this long, and then at this interval.
_QUIET_SECONDS, _REPORT_SECONDS = 1, 5
_FILES_SHOWN = 5
#: A predicate of a run's name and a path that the run created.
PathFilter = Callable[[str, Path], bool]


class FileInUse(InputError):
    """A run was stopped and undone, since another command's run had a file. It can be repeated."""


def _home() -> Path:
    """Holds the stores. It is no cache: after a SIGKILL it may hold the only copy of a file."""
    base = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state").absolute()
    if os.access(next(filter(os.path.exists, (base, *base.parents))), os.W_OK):
        return base / "rlconform" / "originals"
    user = hashlib.sha256(os.fsencode(base)).hexdigest()[:8]
    return Path(tempfile.gettempdir(), f"rlconform-originals-{user}")


@functools.cache
def why_calls_are_unwatched() -> str:
    """Empty where system calls can be watched. This is found out by trying."""
    if not system.LINUX:
        return "this is not Linux"
    with tempfile.TemporaryDirectory() as folder:
        journal = _new_journal(Path(folder, "journal"), [], Path(folder, "claims"), stable=[])
        words = Launch(os.devnull, str(journal)).words("/bin/sh", "-c", ': > "$0"', f"{folder}/new")
        done = subprocess.run(
            words, stdin=subprocess.DEVNULL, capture_output=True, text=True, **system.own_group()
        )
        if any(Path(path).name == "new" for path in read_journal(journal).changed):
            return ""
        reason = done.stderr.strip() or _message(journal, shared.journal.PROBLEM).strip("\0")
        return reason.rpartition(": ")[2] or "this system does not allow it"


def _new_journal(folder: Path, unwatched: Sequence[Path], claims: Path, stable: list[int]) -> Path:
    folder.mkdir()
    settings = {
        "unwatched": [str(path.resolve()) for path in unwatched],
        "claims": str(claims),
        "stable": stable,
        "busy": list(system.inodes_open_for_writing()) if unwatched else [],
    }
    (folder / shared.journal.SETTINGS).write_text(json.dumps(settings))
    (folder / shared.journal.LOG).touch()
    for name in (shared.journal.PROBLEM, shared.journal.ACTIVITY):
        (folder / name).write_bytes(b" " * shared.journal.MESSAGE_BYTES)
    return folder


def _message(journal: Path, name: str) -> str:
    return os.fsdecode((journal / name).read_bytes()).strip()


def printable(text: str) -> str:
    """A file's name need not be UTF-8."""
    return os.fsencode(text).decode(errors="backslashreplace")


def listed(files: set[Path]) -> str:
    here = Path.cwd()
    names = sorted(str(f.relative_to(here) if f.is_relative_to(here) else f) for f in files)
    more = f" and {len(names) - _FILES_SHOWN} more" if len(names) > _FILES_SHOWN else ""
    return printable(", ".join(names[:_FILES_SHOWN])) + more


class FileGuard:
    """One for all the runs of a command. Call `finish` at the end."""

    def __init__(
        self,
        folder: Path,
        environment: Mapping[str, str],
        say: Callable[[str], None],
        asked_for: PathFilter = lambda *_: False,
    ):
        """`asked_for` says whether the user has named a new path as an output of a run."""
        self._home, self._asked_for, self._show = _home().resolve(), asked_for, say
        self._home.mkdir(parents=True, exist_ok=True, mode=0o700)
        #: What the user must know about the files. Each is also said at once.
        self.notes: list[str] = []
        self.unwatched_because = why_calls_are_unwatched()
        self._turns = Turns(self._home, folder, self._say)
        with FileLock(self._home / "lock"):
            for text in abandoned.report_abandoned(self._home):
                self._note(text)
            self._store = Path(tempfile.mkdtemp(prefix=abandoned.STORE, dir=self._home))
            self._store_lock = FileLock(self._store / "lock")
            self._store_lock.acquire()
        ray = Path(environment.get("RAY_TMPDIR") or environment.get("TMPDIR") or "/tmp", "ray")
        # Ray's folder may belong to a cluster that is running.
        self._unwatched = [self._home, ray, *map(paths.cache_dir, ("bytecode", "inductor"))]
        general = [folder.resolve(), Path.home(), Path(tempfile.gettempdir()), Path("/dev/shm")]
        self._general_folders = {str(each) for path in general for each in (path, *path.parents)}
        self._new: dict[str, NewFiles] = {}
        #: The files that existed, and that a run opened for writing, replaced or removed.
        self._originals: set[str] = set()
        self._journal: Path | None = None
        self._undo_pending: Callable[[], None] | None = None
        #: An error from undoing a run, which is yet to be raised.
        self._failure: InputError | None = None
        self._keeps_store = False
        self._numbers = itertools.count(1)
        self._next_report = 0.0
        #: The files that the runs wrote, and those of them that were put back and then checked.
        self.written: set[Path] = set()
        self.restored: set[Path] = set()
        if self.unwatched_because:
            self._note(
                f"System calls cannot be watched here ({self.unwatched_because}). Files that "
                "Python or torch.save changes are protected. Those that native code or a shell "
                "changes are not."
            )

    def _say(self, text: str) -> None:
        self._show(printable(text))

    def _note(self, text: str) -> None:
        if printable(text) not in self.notes:
            self.notes.append(printable(text))
            self._say(text)

    def _report(self, text: str) -> None:
        if (now := time.monotonic()) >= self._next_report:
            self._next_report = now + _REPORT_SECONDS
            self._say(text)

    def _postpone_report(self) -> None:
        self._next_report = time.monotonic() + _QUIET_SECONDS

    def _report_restoring(self, path: str) -> None:
        self._report(f"Putting the files back: {path}")

    @contextlib.contextmanager
    def watching(self, run: str, scratch: Path, stop: Callable[[], object]) -> Iterator[Path]:
        """Yields the run's journal. Afterwards it calls `stop`, and undoes the run's changes."""
        with signals.as_exceptions(), self._turns.turn(), claims_file() as claims:
            number = next(self._numbers)
            # Python's hooks do not see every write, so there a file is copied before it is renamed.
            stable = [] if self.unwatched_because else mounts.stable_devices()
            unwatched = [*self._unwatched, scratch]
            journal = _new_journal(self._store / f"journal-{number}", unwatched, claims, stable)
            new = self._new[run] = NewFiles(
                self._store / f"new-{number}",
                lambda path: self._asked_for(run, Path(path)),
                self._report_restoring,
            )
            with FileLock(journal / shared.claims.RUNNING):
                self._journal = journal
                self._undo_pending = functools.partial(self._undo, run, journal, new, stop)
                try:
                    self._postpone_report()
                    yield journal
                finally:
                    with signals.put_off():
                        self._undo_pending()
                    self._raise_failure()

    def is_delaying_the_run(self) -> bool:
        """Whether the run waits for a large file to be copied.

        Call this often during a run: it also shows the journal's notices, which the run waits for.
        """
        assert self._journal
        with contextlib.suppress(FileNotFoundError):
            self._note(_message(self._journal, shared.journal.NOTICE))
            (self._journal / shared.journal.NOTICE).unlink()
        if activity := _message(self._journal, shared.journal.ACTIVITY):
            self._report(activity)
        else:
            self._postpone_report()
        return bool(activity)

    def has_refused(self) -> bool:
        """Whether the run was about to make a change that could not have been undone."""
        return bool(self._journal and _message(self._journal, shared.journal.PROBLEM))

    def _undo(self, run: str, journal: Path, new: NewFiles, stop: Callable[[], object]) -> None:
        self._undo_pending = self._journal = None
        kept, self._keeps_store = self._keeps_store, True
        stop()
        self._postpone_report()
        try:
            entries = read_journal(journal)
            other, _, problem = _message(journal, shared.journal.PROBLEM).partition("\0")
            result = Restorer(entries, new, self._store.name, self._report_restoring).restore()
        except OSError as error:
            self._keep_store()
            text = f"{run} could not be undone in full: {error}. The originals are in {journal}"
            self._failure = InputError(printable(text))
            return
        self.written.update(map(Path, result.written))
        for original in entries.originals:
            if original.is_file and (original.copy or original.link):
                self._originals.update(filter(None, [*original.names, original.alias]))
        if result.doubts:
            self.restored.clear()
            self._keep_store()
            doubts = "\n".join(abandoned.shortened(result.doubts, self._store / "doubts.txt"))
            self._failure = InputError(printable(f"{run} could not be undone in full. {doubts}"))
            return
        self.restored.update(map(Path, result.verified))
        self._keeps_store = kept
        (journal / shared.journal.LOG).unlink()
        for spare in (each for o in entries.originals for each in (o.copy, o.link) if each):
            self._report("Removing the copies.")
            with contextlib.suppress(OSError):
                os.unlink(spare)  # noqa: PTH108
        if other:
            self._turns.give_way(other)
            self._say(f"Waiting for another `rlconform repro` that changes {problem}.")
            self._failure = FileInUse(f"another `rlconform repro` is changing {problem}")
            del self._new[run]
        elif problem:
            text = f"{run} was stopped before it changed a file, because {problem}"
            self._failure = InputError(printable(text))

    def _keep_store(self) -> None:
        self._keeps_store = True
        with contextlib.suppress(OSError):
            (self._store / abandoned.KEEP).touch()

    def _raise_failure(self) -> None:
        if failure := self._failure:
            self._failure = None
            raise failure

    def finish(self, wanted: PathFilter) -> None:
        """Bring back each new path that is `wanted` from the run of that name."""
        try:
            with signals.put_off():
                if self._undo_pending:  # a signal came just as the run ended
                    self._undo_pending()
                self._postpone_report()
                for run, new in self._new.items():
                    self._bring_back_new_files(run, new, wanted)
                self._store_lock.release()
                if not self._keeps_store:
                    abandoned.remove_store(self._store)
        finally:
            if not isinstance(self._failure, FileInUse):
                self._raise_failure()

    def _bring_back_new_files(self, run: str, new: NewFiles, wanted: PathFilter) -> None:
        chosen = [path for path in (*new.files, *new.folders) if wanted(run, Path(path))]
        related = sidecars.Sidecars(self._originals if chosen else (), self._general_folders)
        belongs_to = {path: self._original_of(run, path, new, related) for path in chosen}
        owners = {path: old for path, old in belongs_to.items() if old and path in new.files}
        failed = new.bring_back([path for path in chosen if not belongs_to[path]])
        aside = self._home.with_name(f"{self._home.name}-set-aside") / self._store.name / run
        moved = set()
        for path in [*owners, *failed]:
            target = aside / Path(path).relative_to(Path(path).anchor)
            try:
                target.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                new.move(new.files[path], str(target))
                moved.add(path)
            except OSError:
                self._keep_store()
                target = Path(new.files[path])
            if path in failed or path not in moved:
                reason = failed.get(path) or f"it may belong to {owners[path]}"
                self._note(f"The new file {path} could not stay: {reason}. It is now {target}.")
        if shown := moved - failed.keys():
            new_ones, old_ones = set(map(Path, shown)), {Path(owners[path]) for path in shown}
            self._note(
                f"Moved aside to {aside}: {listed(new_ones)}. A new file may belong to one that "
                f"was put back ({listed(old_ones)}), as a journal does, and would then spoil it."
            )

    def _original_of(
        self, run: str, path: str, new: NewFiles, related: sidecars.Sidecars
    ) -> str | None:
        """The file that existed before, and that this new one may be a part of."""
        journaled = sidecars.journal_of(path)
        if journaled and journaled not in new.files and Path(journaled).is_file():
            return journaled
        old = related.by_name(path)
        if not new.asked_for(path):
            return old or related.by_place(path)
        # An output with the run's name in it is no part of a database or a sharded checkpoint.
        return None if old and run in Path(path).name and run not in Path(old).name else old
