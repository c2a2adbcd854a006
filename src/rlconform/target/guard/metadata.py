"""Compares and sets a file's mode, owner, times and extended attributes."""
# Paths are strings here: this runs for every changed file, and pathlib is several times slower.
# ruff: noqa: PTH101

import os
import stat
import sys

from rlconform.target.guard import shared
from rlconform.target.guard.entries import Original


def _may_set(found: os.stat_result) -> bool:
    return sys.platform == "win32" or os.geteuid() in (0, found.st_uid)


def _attributes(path: str, original: Original) -> dict[str, str]:
    if original.target:
        return shared.journal.attributes(path)
    with shared.journal.permitted(path, stat.S_IRUSR):
        return shared.journal.attributes(path)


def differences(path: str, original: Original) -> list[str]:
    """A folder's time is left out, since any program may have added a file to it."""
    found = os.lstat(path)
    owners = zip(original.owner, (found.st_uid, found.st_gid), strict=True)
    timed = _may_set(found) and not original.is_folder
    differs = {
        "owner": any(before not in (-1, now) for before, now in owners),
        "extended attributes": original.attributes not in (None, _attributes(path, original)),
        "mode": found.st_mode != original.mode and not original.target,
        "time": timed and found.st_mtime_ns != original.times[1],
    }
    return [name for name in differs if differs[name]]


def restore(path: str, original: Original) -> list[str]:
    """Returns what differed."""
    differed = differences(path, original)
    if "time" in differed:
        restore_times(path, original)
    if "owner" in differed and sys.platform != "win32":
        os.chown(path, *original.owner, follow_symlinks=False)
    if differed not in ([], ["time"]) and not original.target:
        _restore_attributes(path, original)
        # Last, because a new owner clears the set-user-ID bit, and an access list sets the mode.
        if os.lstat(path).st_mode != original.mode:
            os.chmod(path, stat.S_IMODE(original.mode))
    return differed


def restore_times(path: str, original: Original) -> None:
    follow = os.utime not in os.supports_follow_symlinks
    os.utime(path, ns=original.times, follow_symlinks=follow)


def _restore_attributes(path: str, original: Original) -> None:
    if sys.platform == "linux" and original.attributes is not None:
        with shared.journal.permitted(path, stat.S_IRUSR | stat.S_IWUSR):
            now = shared.journal.attributes(path)
            for name in now.keys() - original.attributes.keys():
                os.removexattr(path, name)
            for name, value in original.attributes.items() - now.items():
                os.setxattr(path, name, bytes.fromhex(value))
