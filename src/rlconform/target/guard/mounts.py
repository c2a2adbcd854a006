"""Reads Linux's tables of mounts."""

import os
import re
from typing import NamedTuple

#: On these, an inode keeps its number for as long as it exists. FUSE and overlayfs need not.
_STABLE = {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "nfs", "nfs4", "lustre"}


class Mount(NamedTuple):
    device: int
    #: The folder of the file system that is mounted, and where. Neither ends with a slash.
    root: str
    point: str
    kind: str


def _unescaped(field: bytes) -> str:
    plain = re.sub(rb"\\([0-7]{3})", lambda match: bytes([int(match[1], 8)]), field)
    return os.fsdecode(plain).rstrip("/")


def mounts_of(process: int | str) -> list[Mount]:
    found = []
    with open(f"/proc/{process}/mountinfo", "rb") as file:  # noqa: PTH123
        for fields in (line.split(b" ") for line in file):
            device = os.makedev(*map(int, fields[2].split(b":")))
            kind = fields[fields.index(b"-", 6) + 1].decode()
            found.append(Mount(device, _unescaped(fields[3]), _unescaped(fields[4]), kind))
    return found


def stable_devices() -> list[int]:
    return [mount.device for mount in mounts_of("self") if mount.kind in _STABLE]


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")
