"""Holds the files that one run made, out of sight of the next, and brings back those that stay."""
# Paths are strings here: this runs for every changed file, and pathlib is several times slower.
# ruff: noqa: PTH101, PTH102, PTH103, PTH104, PTH106, PTH108, PTH114, PTH115, PTH116, PTH120
# ruff: noqa: PTH211

import contextlib
import errno
import itertools
import os
import shutil
import stat
from collections.abc import Callable
from pathlib import Path

from rlconform.target.guard import shared

#: A new file is copied to the state folder only while that leaves this much for the originals.
_RESERVE_BYTES = 1 << 30


class NewFiles:
    def __init__(
        self, folder: Path, asked_for: Callable[[str], bool], working: Callable[[str], None]
    ) -> None:
        """`asked_for` says whether the user has named a path, through `{run}` or `--compare`."""
        self._folder, self.asked_for, self._working = folder, asked_for, working
        self._numbers = itertools.count(1)
        #: Where each file is kept, and each folder's mode. Children come before their parents.
        self.files: dict[str, str] = {}
        self.folders: dict[str, int] = {}
        folder.mkdir()

    def take_folder(self, path: str, found: os.stat_result) -> None:
        """This fails if somebody else has put a file in it."""
        os.rmdir(path)
        self.folders[path] = stat.S_IMODE(found.st_mode)

    def take_file(self, path: str, found: os.stat_result, wanted: bool) -> None:
        """Sockets and pipes are dropped: one that stayed would break the next `bind`."""
        if wanted and (stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode)):
            self.files[path] = self._move_to_store(path)
        else:
            os.unlink(path)

    def copy_if_asked_for(self, path: str) -> None:
        """`path` is a new name for a file that existed. An output must not stay linked to that."""
        if self.asked_for(path):
            self.files[path] = self._put_in_store_or_nearby(path, self._copy)

    def _move_to_store(self, path: str) -> str:
        with contextlib.suppress(OSError):
            os.rename(path, waiting := f"{self._folder}{os.sep}{next(self._numbers)}")
            return waiting
        return self._put_in_store_or_nearby(path, self.move)

    def _put_in_store_or_nearby(self, path: str, put: Callable[[str, str], None]) -> str:
        name = str(next(self._numbers))
        if shutil.disk_usage(self._folder).free > os.lstat(path).st_size + _RESERVE_BYTES:
            with contextlib.suppress(OSError):
                put(path, str(self._folder / name))
                return str(self._folder / name)
        store, run = os.path.split(self._folder)
        return shared.journal.keep_nearby(path, store, f"{run}-{name}", put)

    def _copy(self, source: str, target: str) -> None:
        try:
            if os.path.islink(source):
                os.symlink(os.readlink(source), target)
                return
            mode = os.stat(source).st_mode
            with shared.journal.permitted(source, stat.S_IRUSR):
                shared.copies.copy_bytes(source, target, lambda _: self._working(source))
                shutil.copystat(source, target)
            os.chmod(target, mode)
        except OSError:
            with contextlib.suppress(OSError):
                os.unlink(target)
            raise

    def move(self, source: str, target: str) -> None:
        self._working(target)
        try:
            os.rename(source, target)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            self._copy(source, target)
            os.unlink(source)

    def bring_back(self, paths: list[str]) -> dict[str, str]:
        """Nothing is overwritten. Returns the reason for each file that could not come back."""
        failed, made = {}, []
        for path in sorted(paths):
            try:
                if os.path.realpath(folder := os.path.dirname(path)) != folder:
                    raise OSError(errno.ELOOP, "its folder is now a link")
                if not os.path.lexists(path):
                    os.makedirs(folder, exist_ok=True)
                    if path in self.folders:
                        os.mkdir(path)
                        made.append(path)
                    else:
                        self.move(self.files[path], path)
                elif path in self.files:
                    raise OSError(errno.EEXIST, "another file has its name")
            except OSError as error:
                if path in self.files:
                    failed[path] = str(error.strerror)
        for path in reversed(made):
            with contextlib.suppress(OSError):
                os.chmod(path, self.folders[path])
        return failed
