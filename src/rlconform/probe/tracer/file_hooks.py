"""Saves the files that Python is about to change, where system calls cannot be watched."""
# Paths are strings here: this runs for every changed file, and pathlib is several times slower.
# ruff: noqa: PTH109, PTH118

from __future__ import annotations

import functools
import os
import sys
import threading
from typing import Any
from urllib.parse import unquote, urlsplit

from . import plan
from .hooks import patch, patch_os
from .journal import Journal

_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
#: For each audit event: the journal's method, and for each of its paths the positions of that
#: path and of the folder that it is relative to.
_EVENTS: dict[str, tuple[str, list[tuple[int, int | None]]]] = {
    "open": ("before_write", [(0, None)]),
    "os.truncate": ("before_write", [(0, None)]),
    "os.chmod": ("before_metadata_changes", [(0, 2)]),
    "os.chown": ("before_metadata_changes", [(0, 3)]),
    "os.utime": ("before_metadata_changes", [(0, 3)]),
    "os.setxattr": ("before_metadata_changes", [(0, None)]),
    "os.removexattr": ("before_metadata_changes", [(0, None)]),
    "os.remove": ("before_remove", [(0, 1)]),
    "os.rmdir": ("before_remove", [(0, 1)]),
    "os.mkdir": ("before_create", [(0, 2)]),
    "os.symlink": ("before_create", [(1, 2)]),
    "socket.bind": ("before_create", [(1, None)]),
    "os.link": ("before_link", [(0, 2), (1, 3)]),
    "os.rename": ("before_rename", [(0, 2), (1, 3)]),
}
_SQLITE_FILES = ("", "-wal", "-shm", "-journal")


def _open_file(descriptor: int) -> str:
    if sys.platform == "darwin":
        import fcntl

        return os.fsdecode(fcntl.fcntl(descriptor, 50, bytes(1024)).rstrip(b"\0"))  # F_GETPATH
    return os.readlink(f"/proc/self/fd/{descriptor}")


def _entry(path: Any, folder: int | None = None) -> str:
    """The absolute path, with the links resolved in all but its last part."""
    if isinstance(path, int):
        return _open_file(path)
    start = os.getcwd() if folder is None or folder < 0 else _open_file(folder)
    whole = os.path.join(start, os.fsdecode(path))
    parent, name = os.path.split(whole.rstrip(os.sep) or whole)
    if name in (os.curdir, os.pardir):
        return os.path.realpath(whole)
    return os.path.join(os.path.realpath(parent), name)


def _changes(event: str, arguments: tuple[Any, ...]) -> list[tuple[str, list[str]]]:
    """The journal's methods to call, each with its arguments."""
    if event == "sqlite3.connect":
        name = os.fsdecode(arguments[0])
        name = unquote(urlsplit(name).path) if name.startswith("file:") else name
        files = _SQLITE_FILES if name not in ("", ":memory:") else ()
        return [("before_write", [os.path.realpath(name) + ending]) for ending in files]
    method, places = _EVENTS[event]
    paths = [_entry(arguments[i], None if j is None else arguments[j]) for i, j in places]
    real = os.path.realpath(paths[0])
    if method == "before_write":
        return [(method, [real, *paths] if real != paths[0] else paths)]
    # The event does not say whether a link is followed.
    both = real != paths[0] and method in ("before_metadata_changes", "before_link")
    return [(method, paths), *[(method, [real, *paths[1:]])] * both]


def guard_files(folder: str) -> None:
    journal, busy = Journal(folder), threading.local()

    def audited(event: str, arguments: tuple[Any, ...]) -> None:
        if (event not in _EVENTS and event != "sqlite3.connect") or getattr(busy, "saving", False):
            return
        if event == "open" and (isinstance(arguments[0], int) or not arguments[2] & _WRITES):
            return
        if event == "open" and str(arguments[0]).startswith(plan.FOLDER):
            return
        try:
            changes = _changes(event, arguments)
        except (OSError, TypeError, ValueError):  # no file's path, or one that the call refuses
            return
        busy.saving = True
        try:
            with journal.opened():
                for method, paths in changes:
                    journal.examine(functools.partial(getattr(journal, method), *paths))
        except OSError as error:
            journal.report(error)
            threading.Event().wait()  # until the driver ends the run
        finally:
            busy.saving = False

    def torch_saves(real: Any, target: Any, *args: Any, **kwargs: Any) -> Any:
        audited("open", (target, "w", os.O_WRONLY))
        return real(target, *args, **kwargs)

    def opens(real: Any, path: Any, flags: int, *args: Any, **kwargs: Any) -> Any:
        """The audit event leaves out `dir_fd`."""
        if flags & _WRITES and kwargs.get("dir_fd") is not None:
            audited("open", (_entry(path, kwargs["dir_fd"]), None, flags))
        return real(path, flags, *args, **kwargs)

    def makes_node(real: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
        audited("os.mkdir", (path, 0, kwargs.get("dir_fd")))
        return real(path, *args, **kwargs)

    sys.addaudithook(audited)
    for name, instead in (("open", opens), ("mkfifo", makes_node), ("mknod", makes_node)):
        patch_os(name, instead)
    patch("torch.serialization", "_open_zipfile_writer", torch_saves)
