"""Reads a journal, which probe/tracer/journal.py wrote, and undoes what the run did."""

import contextlib
import filecmp
import json
import os
import shutil
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Entry:
    path: Path
    was: Literal["absent", "file", "folder", "link", "other"]
    #: Where a file's copy is, or what a link pointed to.
    content: str = ""
    mode: int = 0
    inode: int = 0
    owner: tuple[int, int] = (0, 0)

    def now(self) -> str:
        """What is at the path now. A path that has come to lead through a link is not touched."""
        try:
            mode = self.path.lstat().st_mode
            if self.path.parent.resolve() != self.path.parent:
                return "absent"
        except (OSError, RuntimeError):
            return "absent"
        kinds = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}
        return kinds.get(stat.S_IFMT(mode), "other")

    def content_differs(self) -> bool:
        filecmp.clear_cache()
        try:
            return self.now() != "file" or not filecmp.cmp(self.content, self.path, shallow=False)
        except OSError:
            return True

    def put_back(self) -> None:
        """Whatever of another kind was in the way has been removed."""
        if self.was == "file":
            self._put_file_back()
        elif self.was == "folder":
            self.path.mkdir(parents=True, exist_ok=True)
            if stat.S_IMODE(self.path.stat().st_mode) != self.mode:
                self.path.chmod(self.mode)
        elif self.was == "link" and (
            self.now() != "link" or os.readlink(self.path) != self.content  # noqa: PTH115
        ):
            self.path.unlink(missing_ok=True)
            self.path.symlink_to(self.content)

    def _put_file_back(self) -> None:
        saved = Path(self.content).stat()
        if self.now() == "file" and (found := self.path.stat()).st_ino == self.inode:
            differs = self.content_differs()
            if not differs and (found.st_mtime_ns, found.st_mode) == (
                saved.st_mtime_ns,
                saved.st_mode,
            ):
                return
            # In place, so that its owner and its other names stay. On a full disk it is moved.
            with contextlib.suppress(OSError):
                if differs:
                    shutil.copyfile(self.content, self.path)
                with contextlib.suppress(PermissionError):  # it may be somebody else's
                    shutil.copystat(self.content, self.path)
                return
        self.path.unlink(missing_ok=True)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(self.content, self.path)
        with contextlib.suppress(OSError, AttributeError):
            os.chown(self.path, *self.owner)


def read_journal(folder: Path) -> list[Entry]:
    """Parents come before their children."""
    entries = []
    for file in folder.glob("*.json"):
        # An entry is cut off only if the run was stopped before it could make the change.
        with contextlib.suppress(ValueError):
            fields = json.loads(file.read_bytes())
            entries.append(Entry(**fields | {"path": Path(fields["path"])}))
    return sorted(entries, key=lambda entry: entry.path.parts)
