"""Saves what is at a path before a run first changes it, so that the driver can put it back.

The journal is a folder with one JSON entry for each path, and a copy of each file. This module
imports only the standard library, because the file guard loads it by path.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import shutil
import stat
from pathlib import Path

#: Devices, shared-memory segments, and what compilers cache. None of them holds a user's work.
_UNWATCHED = re.compile(
    r"^/(proc|sys)/|^/dev/(?!shm/[^/]+/)|\.pyc(\.\d+)?$"
    r"|[/\\](__pycache__|torchinductor_[^/\\]*|torch_extensions|\.triton|\.nv)([/\\]|$)"
)


class Journal:
    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)
        skipped = json.loads((self._folder / "unwatched").read_text())
        self._skipped = tuple(path + os.sep for path in skipped)
        self._seen: set[str] = set()

    def before_write(self, path: str) -> None:
        """The file that `path` leads to, through any links, may be written."""
        if not _UNWATCHED.search(path):
            self._save(os.path.realpath(path))

    def before_entry_changes(self, path: str) -> None:
        """The name itself is made or removed, even where it is a link."""
        self._save(_entry(path))

    def before_rename(self, source: str, target: str, exchange: bool = False) -> None:
        """A folder takes all that is in it along. It can replace only a folder that is empty."""
        ends = _entry(source), _entry(target)
        inside = [""]
        for end in ends if exchange else ends[:1]:
            if not Path(end).is_symlink():
                for parent, folders, files in os.walk(end):
                    inside += [parent[len(end) :] + os.sep + name for name in folders + files]
        for rest in inside:
            for end in ends:
                self._save(end + rest)

    def _save(self, path: str) -> None:
        if path in self._seen or (path + os.sep).startswith(self._skipped):
            return
        name = hashlib.sha256(os.fsencode(path)).hexdigest()[:24]
        entry = self._folder / f"{name}.json"
        if not _UNWATCHED.search(path) and not entry.exists():
            text = self._describe(path, self._folder / f"{name}-{os.getpid()}")
            # The first process to get here saw the file before anybody changed it.
            with contextlib.suppress(FileExistsError), entry.open("x") as file:
                file.write(text)
        self._seen.add(path)

    def _describe(self, path: str, spare: Path) -> str:
        try:
            found = os.lstat(path)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return json.dumps({"path": path, "was": "absent"})
        was, content = "other", ""
        if stat.S_ISDIR(found.st_mode):
            was = "folder"
        elif stat.S_ISLNK(found.st_mode):
            was, content = "link", os.readlink(path)
        elif stat.S_ISREG(found.st_mode):
            spare.mkdir(exist_ok=True)
            was, content = "file", shutil.copy2(path, str(spare))
        return json.dumps(
            {
                "path": path,
                "was": was,
                "content": content,
                "mode": stat.S_IMODE(found.st_mode),
                "inode": found.st_ino,
                "owner": [found.st_uid, found.st_gid],
            }
        )


def _entry(path: str) -> str:
    """The path with the links resolved in all but its last part."""
    parent, name = os.path.split(path.rstrip(os.sep) or path)
    if name in (os.curdir, os.pardir):
        return os.path.realpath(path)
    return str(Path(os.path.realpath(parent), name))
