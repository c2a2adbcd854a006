"""Notes which files the program looks for, and saves those that Python is about to change."""

from __future__ import annotations

import os
import sys
import threading
from typing import Any

from ..runtime.patching import after_import, replace, replace_method
from . import plan
from .frames import beyond_standard, owner, whose

_MOST_PATHS = 2000
_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
#: For each audit event: the positions of its path, and of the folder that this is relative to.
_ENTRIES = {
    "os.remove": (0, 1),
    "os.rmdir": (0, 1),
    "os.mkdir": (0, 2),
    "os.symlink": (1, 2),
    "os.link": (1, 3),
}
_touched: set[str] = set()


def _first_use(path: Any, reads: bool) -> None:
    if isinstance(path, (str, os.PathLike)) and len(_touched) < _MOST_PATHS:
        name = os.fsdecode(path)
        if name not in _touched and not name.endswith((".py", ".pyc")) and owner(name) == "user":
            _touched.add(name)
            if not name.startswith(("/proc/", "/sys/", plan.FOLDER)):
                plan.note("file", os.path.realpath(name), text="read" if reads else "written")


def _opened(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open":
        try:
            _first_use(arguments[0], not arguments[2] & _WRITES)
        except (OSError, ValueError):  # the program's own call reports a bad path
            return


def _looked_for(real: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
    caller = beyond_standard()
    if caller and whose(caller) == "user":
        _opened("open", (path, "r", os.O_RDONLY))
    return real(path, *args, **kwargs)


def _absolute(path: Any, folder: int | None = None) -> str:
    if folder is None or folder < 0:
        return os.path.join(os.getcwd(), os.fsdecode(path))  # noqa: PTH109, PTH118
    if sys.platform == "darwin":
        import fcntl

        base = os.fsdecode(fcntl.fcntl(folder, 50, bytes(1024)).rstrip(b"\0"))  # F_GETPATH
    else:
        base = os.readlink(f"/proc/self/fd/{folder}")
    return os.path.join(base, os.fsdecode(path))  # noqa: PTH118


def _guard_files(folder: str) -> None:
    from .journal import Journal

    journal, busy = Journal(folder), threading.local()

    def audited(event: str, arguments: tuple[Any, ...]) -> None:
        if not event.startswith(("open", "os.", "sqlite3.")) or getattr(busy, "saving", False):
            return
        busy.saving = True
        try:
            if not arguments or not isinstance(arguments[0], (str, bytes, os.PathLike)):
                return
            if event in ("os.truncate", "os.chmod", "sqlite3.connect") or (
                event == "open" and arguments[2] & _WRITES
            ):
                journal.before_write(_absolute(arguments[0]))
            elif event == "os.rename":
                journal.before_rename(_absolute(*arguments[::2]), _absolute(*arguments[1::2]))
            elif event in _ENTRIES:
                journal.before_entry_changes(_absolute(*(arguments[i] for i in _ENTRIES[event])))
        finally:
            busy.saving = False

    def torch_saves(real: Any, target: Any, *args: Any, **kwargs: Any) -> Any:
        audited("open", (target, "w", os.O_WRONLY))
        return real(target, *args, **kwargs)

    sys.addaudithook(audited)
    after_import("torch.serialization", lambda m: replace(m, "_open_zipfile_writer", torch_saves))


def _watch_pathlib(pathlib: Any) -> None:
    for name in ("exists", "is_file"):
        replace_method(pathlib.Path, name, _looked_for)


def install() -> None:
    if plan.JOURNAL:
        _guard_files(plan.JOURNAL)
    if not plan.PINNING:
        sys.addaudithook(_opened)
        for name in ("exists", "isfile"):
            replace(os.path, name, _looked_for)
        after_import("pathlib", _watch_pathlib)
