"""Reads a journal, which probe/tracer/journal.py wrote."""

import contextlib
import json
import os
import stat
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rlconform.target.guard import shared

Inode = tuple[int, int]


def inode_of(found: os.stat_result) -> Inode:
    return found.st_dev, found.st_ino


@dataclass(eq=False)
class Original:
    """An inode that existed before the run, as it was then."""

    id: int
    inode: Inode
    mode: int
    #: The user and the group. -1 stands for one that is not known.
    owner: tuple[int, int]
    links: int
    size: int
    blocks: int
    #: When it was last read and last written, in nanoseconds.
    times: tuple[int, int]
    device: int
    #: What a symbolic link pointed to.
    target: str
    #: Whether it is sure to have kept its inode number.
    stable: bool
    #: Its extended attributes, and a checksum of the names in a folder. None is "not known".
    attributes: dict[str, str] | None = None
    listing: int | None = None
    #: A copy of its bytes, and a hard link to the inode itself.
    copy: str = ""
    link: str = ""
    #: A symbolic link through which it was written.
    alias: str = ""
    #: Whether the run set its mode, owner, times or attributes.
    altered: bool = False
    #: Whether it lost its last name, so that a new file may have its number.
    removed: bool = False
    #: Those of its names that the run touched.
    names: list[str] = field(default_factory=list)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    def same_kind(self, found: os.stat_result) -> bool:
        return stat.S_IFMT(found.st_mode) == stat.S_IFMT(self.mode)


@dataclass
class Entries:
    #: What each name led to, with None for nothing. Parents come before their children.
    names: dict[str, Original | None]
    #: The names that the run made, removed or renamed.
    changed: set[str]
    originals: list[Original]


def read_journal(folder: Path) -> Entries:
    names: dict[str, int | None] = {}
    changed: set[str] = set()
    fields: dict[int, dict[str, Any]] = {}
    for line in (folder / shared.journal.LOG).read_text().splitlines():
        # A record is cut off only if the run was stopped before it could make the change.
        with contextlib.suppress(ValueError):
            record = json.loads(line)
            if "name" in record:
                names.setdefault(record["name"], record["original"])
            elif "changed" in record:
                changed.add(record["changed"])
            else:
                fields.setdefault(record["id"], {}).update(record)
    for each in fields.values():
        each.update({key: tuple(each[key]) for key in ("inode", "owner", "times")})
    originals = {number: Original(**each) for number, each in fields.items()}
    ordered = sorted(names, key=lambda path: path.split(os.sep))  # noqa: PTH206
    led_to = {path: originals.get(names[path] or 0) for path in ordered}
    for path, original in led_to.items():
        if original:
            original.names.append(path)
    return Entries(led_to, changed, [each for each in originals.values() if each.names])
