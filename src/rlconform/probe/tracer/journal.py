"""Saves what a run is about to change, so that the driver can put it back.

An *original* is an inode that existed before the run. The journal's log says which original each
name led to, and what each original was like. An original is copied before it is written. Before it
loses a name it gets a hard link in the journal, or a copy where that is on another file system.

Paths are absolute, with no symbolic link before their last part. target/guard/entries.py reads the
log. Outside this file, the journal needs only copies.py, claims.py and the standard library.
"""
# Paths are strings here: this runs for every changed file, and pathlib is several times slower.
# ruff: noqa: PTH101, PTH102, PTH104, PTH106, PTH108, PTH110, PTH112, PTH116, PTH118, PTH119
# ruff: noqa: PTH120, PTH123, PTH208

from __future__ import annotations

import contextlib
import errno
import json
import os
import re
import stat
import sys
import time
import zlib
from typing import Any, Callable, Iterator, TypeVar

from .claims import Claims
from .copies import copy_bytes

#: Files in the journal. The second and third are written over in place, which needs no free space.
LOG, PROBLEM, ACTIVITY, NOTICE, SETTINGS = "log", "problem", "activity", "notice", "settings"
MESSAGE_BYTES = 4000
#: The prefix of the temporary files and folders that the guard puts among the user's.
TEMPORARY = ".rlconform-"
#: Devices, shared-memory segments, and what compilers cache. None of them holds a user's work.
_UNWATCHED = re.compile(
    r"^/(proc|sys)/|^/dev/(?!shm(/|$))|\.pyc(\.\d+)?$"
    r"|^/dev/shm/(sem\.|torch_\d|psm_|pym-|nccl-|plasma|__KMP|cuda\.)[^/]*$"
    r"|[/\\](__pycache__|torchinductor_[^/\\]*|torch_extensions|\.triton|\.nv)([/\\]|$)"
)
_LARGE_BYTES = 1 << 25
_LONGEST_PATH = 4095
_Result = TypeVar("_Result")


class Unprotected(OSError):
    """The change must not be made, and the run must end."""

    def __init__(self, reason: str, other_journal: str = "") -> None:
        super().__init__(reason)
        self.other_journal = other_journal


class Hidden(Exception):
    """A folder on the way to the path cannot be entered, so something may be there or not."""

    def __init__(self, path: str, in_use: bool = False) -> None:
        super().__init__(path)
        #: `in_use` says that the program can reach the path all the same, through a descriptor or
        #: its working directory.
        self.path, self.in_use = path, in_use


def look(path: str) -> os.stat_result | None:
    """Returns None only if nothing is at the path."""
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except PermissionError:
        raise Hidden(path) from None
    except OSError as error:
        too_long = error.errno == errno.ENAMETOOLONG and len(os.fsencode(path)) <= _LONGEST_PATH
        if too_long or error.errno == errno.ELOOP:
            return None
        raise


def lstat(path: str) -> os.stat_result | None:
    """Returns None if nothing can be seen at the path."""
    try:
        return look(path)
    except Hidden:
        return None


def attributes(path: str) -> dict[str, str]:
    """The extended attributes that can be read, in hexadecimal. They include access lists."""
    found = {}
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            for name in os.listxattr(path, follow_symlinks=False):
                if not name.startswith("security.selinux"):
                    found[name] = os.getxattr(path, name, follow_symlinks=False).hex()
    return found


def listing(folder: str) -> int | None:
    """A checksum of the names in a folder."""
    try:
        names = sorted(name for name in os.listdir(folder) if not name.startswith(TEMPORARY))
    except OSError:
        return None
    return zlib.crc32(os.fsencode("/".join(names)))


def keep_nearby(path: str, store: str, name: str, put: Callable[[str, str], None]) -> str:
    """Link or move `path` into a hidden folder on its own file system, as far up as is allowed."""
    device, parents = os.lstat(path).st_dev, [os.path.dirname(path)]
    while (above := os.path.dirname(parents[0])) != os.path.dirname(above):
        parents.insert(0, above)
    failure = OSError(errno.EXDEV, "there is no folder to write to on its file system")
    for parent in parents:
        if os.stat(parent).st_dev == device and os.access(parent, os.W_OK):
            folder = os.path.join(parent, TEMPORARY + os.path.basename(store))
            try:
                if not os.path.isdir(folder):
                    os.mkdir(folder, 0o700)
                    with contextlib.suppress(OSError), open(f"{store}/nearby", "a") as file:
                        file.write(json.dumps(folder) + "\n")
                put(path, os.path.join(folder, name))
                return os.path.join(folder, name)
            except OSError as error:
                failure = error
                with contextlib.suppress(OSError):
                    os.rmdir(folder)
    raise failure


def hard_link(source: str, target: str) -> None:
    os.link(source, target, follow_symlinks=os.link not in os.supports_follow_symlinks)


@contextlib.contextmanager
def permitted(path: str, bits: int) -> Iterator[None]:
    """Give the owner these permissions for a moment."""
    mode = None
    if not os.access(path, bits >> 6):
        with contextlib.suppress(PermissionError):  # it is somebody else's
            before = os.stat(path).st_mode
            os.chmod(path, before | bits)
            mode = before
    try:
        yield
    finally:
        if mode is not None:
            os.chmod(path, mode)


def _unmapped_id() -> int | None:
    """What a user namespace shows in place of a user or group that it does not know."""
    with contextlib.suppress(OSError), open("/proc/self/uid_map") as file:
        return None if "4294967295" in file.read() else 65534
    return None


class Journal:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        with open(os.path.join(folder, SETTINGS), "rb") as file:
            settings = json.load(file)
        self._skipped = tuple(path + os.sep for path in settings["unwatched"])
        #: Devices on which an inode is known to keep its number when it is renamed.
        self._stable = set(settings["stable"])
        #: The inodes that other programs have open for writing.
        self._busy = set(map(tuple, settings["busy"]))
        self._claims = Claims(settings["claims"], folder)
        self._unmapped = _unmapped_id()
        self._names: set[str] = set()
        self._changed: set[str] = set()
        self._originals: dict[int, dict[str, Any]] = {}
        self._by_inode: dict[tuple[int, int], dict[str, Any]] = {}
        self._log: Any = None
        self._offset = 0

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        """Needed around the `before_` methods. It waits for any other process that is in here."""
        with open(os.path.join(self._folder, LOG), "a+b") as log:
            if sys.platform != "win32":
                import fcntl

                fcntl.flock(log, fcntl.LOCK_EX)
            self._log = log
            try:
                log.seek(self._offset)
                for line in log:
                    with contextlib.suppress(ValueError):
                        self._apply(json.loads(line))
                yield
            finally:
                self._offset = os.fstat(log.fileno()).st_size
                if sys.platform != "win32":  # closing is not enough where a child has the file too
                    fcntl.flock(log, fcntl.LOCK_UN)

    def report(self, error: Exception) -> None:
        """Tell the driver why the run must end."""
        reason = str(error) if isinstance(error, Unprotected) else f"the file guard failed: {error}"
        other = getattr(error, "other_journal", "")
        self._overwrite(PROBLEM, f"{other}\0{reason}")

    def tell(self, text: str) -> None:
        """Returns once the driver has shown the text."""
        notice = os.path.join(self._folder, NOTICE)
        with open(f"{notice}.new", "wb") as file:
            file.write(os.fsencode(text))
        os.rename(f"{notice}.new", notice)
        while os.path.exists(notice):
            time.sleep(0.01)

    def watches(self, path: str) -> bool:
        return not (_UNWATCHED.search(path) or (path + os.sep).startswith(self._skipped))

    def examine(self, work: Callable[[], _Result]) -> _Result | None:
        """Run `work`, with each folder of the user's that hides a path from it opened meanwhile.

        Returns None if somebody else's folder hides the path, so that the change will fail.
        """
        with contextlib.ExitStack() as opened:
            while True:
                try:
                    return work()
                except Hidden as hidden:
                    folder = os.path.dirname(hidden.path)
                    while not (found := lstat(folder)):
                        folder = os.path.dirname(folder)
                    if not os.access(folder, os.X_OK) and found.st_uid == os.geteuid():
                        self.before_metadata_changes(folder)
                        opened.enter_context(permitted(folder, stat.S_IXUSR))
                        if os.access(folder, os.X_OK):
                            continue
                    if hidden.in_use:
                        raise Unprotected(f"{folder} hides {hidden.path}") from None
                    return None

    def before_write(self, path: str, alias: str | None = None) -> None:
        """The file may be made or written. `alias` is a symbolic link by which it was reached."""
        if not self.watches(path):
            return
        found = look(path)
        if found is None:
            self.before_create(path)
        elif stat.S_ISREG(found.st_mode) and _could_write(path, found):
            self._claim(path, path)
            if original := self._original_at(path, found):
                self._copy(path, original)
                if alias and "alias" not in original:
                    self._update(original, alias=alias)

    def before_nameless_change(self, handle: str) -> None:
        """`handle` is a link in /proc to an open file that has lost the name it was opened by."""
        found = os.stat(handle)
        original = self._by_inode.get((found.st_dev, found.st_ino))
        if original and stat.S_ISREG(found.st_mode):
            self._copy(handle, original)
        elif original:
            self._update(original, altered=True)

    def before_metadata_changes(self, path: str) -> None:
        """The path's mode, owner, times or extended attributes may change."""
        found = look(path) if self.watches(path) else None
        original = found and self._original_at(path, found)
        if original and not original.get("altered"):
            self._claim(path, str(original["inode"]))
            self._update(original, altered=True)

    def before_create(self, path: str) -> None:
        if self.watches(path) and look(path) is None and os.path.isdir(os.path.dirname(path)):
            self._name_changes(path, None)

    def before_remove(self, path: str) -> None:
        found = look(path) if self.watches(path) else None
        if found and not (stat.S_ISDIR(found.st_mode) and self._holds_anything(path)):
            self._keep(path, found, self._name_changes(path, found))

    def before_link(self, source: str, target: str) -> None:
        found = look(source)
        if found and not stat.S_ISDIR(found.st_mode) and look(target) is None:
            if self.watches(source) and (original := self._original_at(source, found)):
                self._before_new_name(source, found, original, target)
            self.before_create(target)

    def before_rename(self, source: str, target: str, exchange: bool = False) -> None:
        """A folder takes all that is in it along. It can replace only a folder that is empty."""
        moved, replaced = look(source), look(target)
        if not moved or source == target or target.startswith(source + os.sep):
            return
        if not replaced and (exchange or not os.path.isdir(os.path.dirname(target))):
            return
        if replaced and not exchange:
            is_folder = stat.S_ISDIR(replaced.st_mode)
            if is_folder != stat.S_ISDIR(moved.st_mode) or (
                is_folder and self._holds_anything(target)
            ):
                return
            if is_folder or not os.path.samestat(moved, replaced):
                self.before_remove(target)
            else:  # two names of one file, which both stay
                return
        inside = self._before_move(source, moved, target)
        others = self._before_move(target, replaced, source) if replaced and exchange else []
        for end, arriving in ((target, inside), (source, others)):
            for rest in arriving if self.watches(end) else ():
                self._name_changes(end + rest, None)

    def _holds_anything(self, folder: str) -> bool:
        if not os.access(folder, os.R_OK):
            self.before_metadata_changes(folder)
        try:
            with permitted(folder, stat.S_IRUSR), os.scandir(folder) as names:
                return any(names)
        except PermissionError:
            raise Unprotected(f"the folder {folder} cannot be read") from None

    def _before_move(self, path: str, found: os.stat_result, target: str) -> list[str]:
        """Returns all that is at or below `path`, by the rest of its path. Parents come first."""
        if self.watches(path) and (original := self._name_changes(path, found)):
            self._before_new_name(path, found, original, target)
            if not self.watches(target) and not stat.S_ISDIR(found.st_mode):
                self._keep(path, found, original)
        below = [""]
        if stat.S_ISDIR(found.st_mode):
            with permitted(path, 0o500):
                for name in os.listdir(path) if os.access(path, os.R_OK) else ():
                    step = os.sep + name
                    if inside := lstat(path + step):
                        below += [step + r for r in self._before_move(path + step, inside, target)]
        return below

    def _before_new_name(
        self, path: str, found: os.stat_result, original: dict[str, Any], name: str
    ) -> None:
        """Copy it now, unless a write by the new name is sure to be seen and recognised."""
        followed = found.st_dev in self._stable and self.watches(name)
        if stat.S_ISREG(found.st_mode) and not followed:
            self._copy(path, original)

    def _name_changes(self, path: str, found: os.stat_result | None) -> dict[str, Any] | None:
        if path not in self._changed:
            self._claim(path, path)
            parent = os.path.dirname(path)
            if parent not in self._names and (folder := lstat(parent)):
                self._original_at(parent, folder)
        original = self._original_at(path, found)
        if path not in self._changed:
            self._append({"changed": path})
        return original

    def _original_at(self, path: str, found: os.stat_result | None) -> dict[str, Any] | None:
        """The first time that the run touches a name, its inode is recorded as an original."""
        original = self._by_inode.get((found.st_dev, found.st_ino)) if found else None
        if path not in self._names:
            if found and not original:
                original = self._describe(path, found)
            self._append({"name": path, "original": original and original["id"]})
            if found and original and "attributes" not in original:
                # It cannot be read. Its name and mode are on record before that mode is changed.
                with permitted(path, stat.S_IRUSR):
                    self._update(original, **_contents(path, found))
        return original

    def _describe(self, path: str, found: os.stat_result) -> dict[str, Any]:
        owner = [-1 if one == self._unmapped else one for one in (found.st_uid, found.st_gid)]
        readable = stat.S_ISLNK(found.st_mode) or os.access(path, os.R_OK)
        self._append(
            {
                "id": (number := len(self._originals) + 1),
                "inode": [found.st_dev, found.st_ino],
                "mode": found.st_mode,
                "owner": owner,
                "links": found.st_nlink,
                "size": found.st_size,
                "blocks": getattr(found, "st_blocks", 0),
                "times": [found.st_atime_ns, found.st_mtime_ns],
                "device": getattr(found, "st_rdev", 0),
                "target": os.readlink(path) if stat.S_ISLNK(found.st_mode) else "",
                "stable": found.st_dev in self._stable,
                **(_contents(path, found) if readable else {"altered": True}),
            }
        )
        return self._originals[number]

    def _keep(self, path: str, found: os.stat_result, original: dict[str, Any] | None) -> None:
        """The original is about to lose this name."""
        if not original or "link" in original:
            return
        is_folder, link = stat.S_ISDIR(found.st_mode), ""
        shared = original["links"] > 1 and not is_folder
        if not is_folder and (shared or original["stable"]):
            with contextlib.suppress(OSError):
                hard_link(path, spare := self._spare("link", path, original))
                link = spare
        if stat.S_ISREG(found.st_mode) and not (link and original["stable"]):
            self._copy(path, original)
        if shared and not link:  # without a link, its other names could not be joined to it again
            store, name = os.path.split(self._folder)
            try:
                link = keep_nearby(path, store, f"{name}-{original['id']}", hard_link)
            except OSError as error:
                raise Unprotected(
                    f"{path} has other hard links, and none could be made to keep it joined to "
                    f"them: {error.strerror}"
                ) from None
        if link:
            self._update(original, link=link)
        elif is_folder or found.st_nlink == 1:  # its number may now be given to a new file
            self._update(original, removed=True)

    def _spare(self, prefix: str, path: str, original: dict[str, Any]) -> str:
        name = re.sub(r"[^\w.-]", "_", os.path.basename(path), flags=re.ASCII)[-100:]
        return os.path.join(self._folder, f"{prefix}-{original['id']}-{name}")

    def _copy(self, path: str, original: dict[str, Any]) -> None:
        if "copy" in original:
            return
        self._claim(path, str(original["inode"]))
        copy, size = self._spare("copy", path, original), original["size"]
        if tuple(original["inode"]) in self._busy:
            self.tell(
                f"{path} cannot be protected while another program has it open for writing. "
                f"It is copied to {copy} first."
            )

        def progress(done: int) -> None:
            if size > _LARGE_BYTES:
                self._overwrite(ACTIVITY, f"Saving a copy of {path}: {done / size:.0%}")

        if not os.access(path, os.R_OK):
            self._update(original, altered=True)
        try:
            with permitted(path, stat.S_IRUSR):
                copy_bytes(path, copy, progress)
            os.chmod(copy, original["mode"] & 0o777 | stat.S_IRUSR)
            os.utime(copy, ns=tuple(original["times"]))
        except OSError as error:
            with contextlib.suppress(OSError):
                os.unlink(copy)
            raise self._not_saved(f"{path}: {error.strerror}") from None
        self._update(original, copy=copy)
        if size > _LARGE_BYTES:
            self._overwrite(ACTIVITY, "")

    def _not_saved(self, reason: str | None) -> Unprotected:
        return Unprotected(
            f"no copy of that file could be saved in {os.path.dirname(self._folder)}: "
            f"{reason}. XDG_STATE_HOME chooses another place"
        )

    def _claim(self, path: str, key: str) -> None:
        if other := self._claims.claim(key):
            raise Unprotected(path, other)

    def _overwrite(self, name: str, text: str) -> None:
        with open(os.path.join(self._folder, name), "r+b") as file:
            file.write(os.fsencode(text)[:MESSAGE_BYTES].ljust(MESSAGE_BYTES))

    def _update(self, original: dict[str, Any], **fields: Any) -> None:
        self._append({"id": original["id"], **fields})

    def _append(self, record: dict[str, Any]) -> None:
        """The line break comes first, so that a record that was cut off spoils no other."""
        data = b"\n" + json.dumps(record).encode()
        try:
            while data:
                data = data[os.write(self._log.fileno(), data) :]
        except OSError as error:
            raise self._not_saved(error.strerror) from None
        self._apply(record)

    def _apply(self, record: dict[str, Any]) -> None:
        if "name" in record:
            self._names.add(record["name"])
        elif "changed" in record:
            self._changed.add(record["changed"])
        else:
            original = self._originals.setdefault(record["id"], {})
            original.update(record)
            if "inode" in record:
                self._by_inode[tuple(record["inode"])] = original
            if "removed" in record:
                self._by_inode.pop(tuple(original["inode"]), None)


def _contents(path: str, found: os.stat_result) -> dict[str, Any]:
    names = listing(path) if stat.S_ISDIR(found.st_mode) else None
    return {"attributes": attributes(path), "listing": names}


def _could_write(path: str, found: os.stat_result) -> bool:
    """An owner counts, since in a user namespace it may ignore the file's mode."""
    return os.access(path, os.W_OK) or (sys.platform != "win32" and found.st_uid == os.geteuid())
