"""Finds the file that a path means to another process, and the path by which we reach it.

That process has its own current folder and /proc/self, and may have its own root and mounts.
"""
# Paths are strings here: this runs for every changed file, and pathlib is several times slower.
# ruff: noqa: PTH115, PTH116, PTH118, PTH120

import errno
import os
import re
import stat
from typing import NamedTuple

from rlconform.target.guard import shared
from rlconform.target.guard.mounts import is_within, mounts_of

CURRENT_FOLDER = -100
_MOST_LINKS = 40
_SELF = re.compile(r"^/proc/(self|thread-self)(?=/)")


class Location(NamedTuple):
    #: Our path for it, with no symbolic link before the last part. Empty if we have none.
    path: str
    #: What is there, if anything.
    found: os.stat_result | None
    #: A path that reaches it through /proc, where `path` is empty.
    handle: str = ""
    #: The last part of the given path, where that was a symbolic link.
    alias: str | None = None
    #: Its path for the process, where it is on a mount that we do not have.
    foreign: str = ""


class View:
    """The files as one stopped thread sees them. Its methods raise OSError for a bad path."""

    def __init__(self, thread: int, our_namespace: str) -> None:
        self._thread, self._proc = thread, f"/proc/{thread}"
        self._root = os.readlink(f"{self._proc}/root").rstrip("/")
        self._is_ours = not self._root and os.readlink(f"{self._proc}/ns/mnt") == our_namespace

    def _reachable(self, path: str) -> str:
        if path.startswith("/proc/") and _SELF.match(path):
            return _SELF.sub(self._proc, path)
        return (path or "/") if self._is_ours else f"{self._proc}/root{path or '/'}"

    def _path_of_link(self, link: str) -> str | None:
        """The path of what a link in /proc leads to. None if that path does not lead there."""
        path = os.readlink(link)
        path = path[len(self._root) :] if is_within(path, self._root) else path
        try:
            found = shared.journal.look(self._reachable(path)) if path[:1] in ("/", "") else None
        except shared.journal.Hidden as hidden:
            raise shared.journal.Hidden(hidden.path, in_use=True) from None
        return path.rstrip("/") if found and os.path.samestat(found, os.stat(link)) else None

    def locate(self, folder: int, path: str, follow: bool, confined: bool = False) -> Location:
        """An empty path means the descriptor `folder` itself. `confined` makes that the root."""
        here = top = ""
        if confined or not path.startswith("/"):
            link = f"{self._proc}/cwd" if folder == CURRENT_FOLDER else f"{self._proc}/fd/{folder}"
            start = self._path_of_link(link)
            if start is None:
                return self._locate_nameless(link, path)
            here, top = start, start if confined else ""
        todo, links, alias = [part for part in reversed(path.split("/")) if part], 0, None
        while todo:
            part = todo.pop()
            if part in (".", ".."):
                here = here.rpartition("/")[0] if part == ".." and here != top else here
                continue
            parent, here = here, f"{here}/{part}"
            if (not todo and not follow) or here in ("/proc/self", "/proc/thread-self"):
                continue
            found = shared.journal.look(reached := self._reachable(here))
            if not found and todo:
                raise FileNotFoundError(errno.ENOENT, "no such folder")
            if not found or not stat.S_ISLNK(found.st_mode):
                continue
            if (links := links + 1) > _MOST_LINKS:
                raise FileNotFoundError(errno.ELOOP, "too many links")
            if here.startswith("/proc/"):
                if (named := self._path_of_link(reached)) is None:
                    return self._locate_nameless(reached, "/".join(reversed(todo)))
                here = named
                continue
            alias = alias or (here if self._is_ours and not todo else None)
            target = os.readlink(reached)
            here = top if target.startswith("/") else parent
            todo += [part for part in reversed(target.split("/")) if part]
        found = shared.journal.look(self._reachable(here))
        return (
            Location(here or "/", found, alias=alias)
            if self._is_ours
            else self._via_our_mounts(here, found)
        )

    def _locate_nameless(self, link: str, rest: str) -> Location:
        """For a file open at `link` that was removed, or lies outside the process's own mounts."""
        path = os.readlink(link)
        found, ours = os.stat(link), shared.journal.lstat(path) if path.startswith("/") else None
        if ours and os.path.samestat(found, ours):
            return View(os.getpid(), os.readlink("/proc/self/ns/mnt")).locate(
                CURRENT_FOLDER, os.path.join(path, rest) if rest else path, follow=False
            )
        if not rest:
            return Location("", found, handle=link)
        if not found.st_nlink and rest.startswith(".."):
            raise shared.journal.Unprotected(f"it is reached through {path}")
        if not stat.S_ISDIR(found.st_mode) or not found.st_nlink:
            raise FileNotFoundError(errno.ENOENT, "no such folder")
        handle = f"{link}/{rest}"
        return Location("", shared.journal.lstat(handle), handle, foreign=f"{path}/{rest}")

    def _via_our_mounts(self, path: str, found: os.stat_result | None) -> Location:
        """Look for a mount of ours that shows the same part of the same file system."""
        if path.startswith(("/proc/", "/sys/")):
            return Location(path, found)
        known, name = (path, "") if found else os.path.split(path)
        wanted = found or os.stat(self._reachable(known))
        theirs = [mount for mount in mounts_of(self._thread) if is_within(known, mount.point)]
        theirs.sort(key=lambda mount: len(mount.point))
        candidates = [self._root + known]
        for mount in reversed(theirs):
            inside = mount.root + known[len(mount.point) :]
            for ours in mounts_of("self"):
                if ours.device == mount.device and is_within(inside, ours.root):
                    candidates.append(ours.point + inside[len(ours.root) :])
        for candidate in candidates:
            there = shared.journal.lstat(candidate or "/")
            if there and os.path.samestat(there, wanted):
                parent, last = os.path.split(
                    os.path.join(candidate or "/", name).rstrip("/") or "/"
                )
                return Location(os.path.join(os.path.realpath(parent), last), found)
        read_only = os.statvfs(self._reachable(os.path.dirname(path))).f_flag & os.ST_RDONLY
        if (read_only and path != theirs[-1].point) or (theirs and theirs[-1].kind == "tmpfs"):
            raise FileNotFoundError(errno.EROFS, "nothing that outlasts the run can change")
        return Location("", found, self._reachable(path), foreign=path)
