"""Undoes what one run did, and then checks the result against the journal.

An original is a file that existed before the run. First, new and misplaced files are removed, and
each original gets its paths back. Then its bytes and metadata are restored, once for all its paths.
"""
# Paths are strings here: this runs for every changed file, and pathlib is several times slower.
# ruff: noqa: PTH101, PTH102, PTH104, PTH108, PTH115, PTH116, PTH118, PTH120, PTH211

import contextlib
import errno
import functools
import os
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from rlconform.target import system
from rlconform.target.guard import metadata, shared, sidecars
from rlconform.target.guard.entries import Entries, Inode, Original, inode_of
from rlconform.target.guard.new_files import NewFiles

_lstat: Callable[[str], os.stat_result | None] = shared.journal.lstat
_BUSY = "another program is writing it"
#: The same bytes may take this many more blocks, through the file system's own bookkeeping.
_SPARE_BLOCKS = 64


@dataclass
class Restored:
    #: The names of files that the run had changed, and that were then found to be as before.
    verified: set[str] = field(default_factory=set)
    #: The names of all files that the run wrote, new ones too.
    written: set[str] = field(default_factory=set)
    #: One sentence for each thing that may not be as it was.
    doubts: list[str] = field(default_factory=list)


def temporary_name(store: str, original: Original) -> str:
    """The name that an original has between losing a wrong name and getting its own back."""
    return f"{shared.journal.TEMPORARY}{store}-{original.id}"


def same_bytes(path: str, copy: str, progress: Callable[[int], None] = lambda _: None) -> bool:
    found = _lstat(path)
    if not found or not stat.S_ISREG(found.st_mode) or found.st_size != os.stat(copy).st_size:
        return False
    with shared.journal.permitted(path, stat.S_IRUSR):
        return shared.copies.begins_with(path, copy, progress)


def stat_names(
    entries: Entries, visit: Callable[[str, os.stat_result], None]
) -> dict[str, os.stat_result]:
    """What is at each name now. A name whose folder now involves a link counts as empty."""
    present: dict[str, os.stat_result] = {}
    is_direct = functools.cache(lambda folder: os.path.realpath(folder) == folder)
    for path in entries.names:
        with contextlib.suppress(OSError):
            if is_direct(os.path.dirname(path)) and (found := _lstat(path)):
                present[path] = found
                visit(path, found)
    return present


class Restorer:
    def __init__(
        self, entries: Entries, new: NewFiles, store: str, working: Callable[[str], None]
    ) -> None:
        self._entries, self._new, self._store, self._working = entries, new, store, working
        self._by_inode = {each.inode: each for each in entries.originals if not each.removed}
        self._result = Restored()
        #: The modes of the folders that had to be made writable.
        self._unlocked: dict[Inode, int] = {}
        #: Originals that have a temporary name for now, and those that were made anew.
        self._moved: dict[Original, str] = {}
        self._remade: set[Original] = set()
        #: The names that had to be repaired, and the first error at each name.
        self._repaired: set[str] = set()
        self._errors: dict[str, str] = {}

    @functools.cached_property
    def _busy(self) -> set[Inode]:
        return system.inodes_open_for_writing()

    def restore(self) -> Restored:
        self._remove_misplaced(stat_names(self._entries, self._unlock_folder))
        self._restore_names()
        present = stat_names(self._entries, self._unlock_folder)
        for original in self._entries.originals:
            path = self._path_of(original, present)
            if path and not original.is_folder:
                with self._recording_errors(path):
                    self._restore_file(path, original)
        # A folder that cannot be entered would hide its files from the check.
        self._verify_files(stat_names(self._entries, self._unlock_folder))
        for path, found in reversed(present.items()):
            if stat.S_ISDIR(found.st_mode):
                with self._recording_errors(path):
                    self._restore_folder(path, found)
        return self._result

    @contextlib.contextmanager
    def _recording_errors(self, path: str) -> Iterator[None]:
        self._working(path)
        try:
            yield
        except OSError as error:
            self._errors.setdefault(path, error.strerror or str(error))

    def _progress(self, path: str, size: int) -> Callable[[int], None]:
        return lambda done: self._working(f"{path}: {done / max(size, done):.0%}")

    def _unlock_folder(self, path: str, found: os.stat_result) -> None:
        locked = stat.S_ISDIR(found.st_mode) and found.st_mode & stat.S_IRWXU != stat.S_IRWXU
        if locked and not os.access(path, os.R_OK | os.W_OK | os.X_OK):
            os.chmod(path, found.st_mode | stat.S_IRWXU)
            self._unlocked.setdefault(inode_of(found), found.st_mode)

    def _can_become(self, original: Original, found: os.stat_result) -> bool:
        """Whether what is at one of an original's names can be made into that original."""
        if not original.same_kind(found):
            return False
        if known := self._by_inode.get(inode_of(found)):
            return known is original
        return original.is_folder or original in self._remade or not original.stable

    def _path_of(self, original: Original, present: dict[str, os.stat_result]) -> str | None:
        for path in original.names:
            found = present.get(path)
            if found and (self._can_become(original, found) or self._has_inode(original, found)):
                return path
        return None

    def _has_inode(self, original: Original, found: os.stat_result) -> bool:
        """Whether a removed original's inode is still here, or a new file has reused it."""
        same = original.removed and inode_of(found) == original.inode and original.same_kind(found)
        return same and found.st_nlink == 1 and not original.target

    def _misplaced(self, present: dict[str, os.stat_result]) -> tuple[list[str], set[str]]:
        """Returns the names that must leave their folder, and those whose whole path is correct."""
        names, changed = self._entries.names, self._entries.changed
        still_present = {self._by_inode.get(inode_of(found)) for found in present.values()}
        #: The path that each folder had before the run. A new one has None.
        old_paths: dict[str, str | None] = {}
        misplaced, right = [], set()
        for path, found in present.items():
            parent, name = os.path.split(path)
            old_parent, here = old_paths.get(parent, parent), self._by_inode.get(inode_of(found))
            expected = names.get(os.path.join(old_parent, name)) if old_parent else None
            if path not in changed:
                belongs, expected = True, names[path]
            elif here or not expected:
                belongs = bool(here) and here is expected
            elif expected.is_folder:
                belongs = expected.same_kind(found) and expected not in still_present
            else:
                belongs = self._has_inode(expected, found)
            if stat.S_ISDIR(found.st_mode):
                folder = here or (expected if belongs else None)
                old_paths[path] = (
                    path if path not in changed else folder.names[0] if folder else None
                )
            if not belongs:
                misplaced.append(path)
            elif path not in changed or parent in right or parent not in present:
                right.add(path)
        return misplaced, right

    def _remove_misplaced(self, present: dict[str, os.stat_result]) -> None:
        for path, found in present.items():
            original = self._by_inode.get(inode_of(found))
            if original and original.is_file and not self._entries.names[path]:
                with self._recording_errors(path):
                    self._new.copy_if_asked_for(path)
        misplaced, right = self._misplaced(present)
        self._repaired.update(self._entries.changed - right)
        named = {self._by_inode.get(inode_of(present[path])) for path in right}
        # A database that stays as the run left it needs its journal.
        in_use = [
            path
            for original in self._entries.originals
            if misplaced and original.copy and not original.removed
            if original.inode in self._busy
            for path in original.names
        ]
        for path in reversed(misplaced):
            found = present[path]
            original = self._by_inode.get(inode_of(found))
            with self._recording_errors(path):
                if original:
                    self._remove_name(path, original, right, needed=original not in named)
                elif stat.S_ISDIR(found.st_mode):
                    self._new.take_folder(path, found)
                    self._unlocked.pop(inode_of(found), None)
                elif inode_of(found) in self._busy:
                    raise OSError(errno.EBUSY, _BUSY)
                elif any(sidecars.is_named_after(path, other) for other in in_use):
                    raise OSError(errno.EBUSY, "another program is writing the file it belongs to")
                else:
                    self._result.written.add(path)
                    self._new.take_file(path, found, wanted=not self._entries.names[path])

    def _remove_name(self, path: str, original: Original, right: set[str], needed: bool) -> None:
        """Removes a name that the run gave an original. If the original has no correct name left,
        it is `needed`, and is moved to a temporary name instead."""
        if not needed or original in self._moved:
            os.unlink(path)
            return
        folder = os.path.dirname(path)
        while folder in self._entries.changed and folder not in right:
            folder = os.path.dirname(folder)
        os.rename(path, waiting := os.path.join(folder, temporary_name(self._store, original)))
        self._moved[original] = waiting

    def _restore_names(self) -> None:
        names = [(path, each) for path, each in self._entries.names.items() if each]
        for path, original in names:
            if original.is_folder and path in self._entries.changed:
                with self._recording_errors(path):
                    self._restore_name(path, original, None)
        present = stat_names(self._entries, self._unlock_folder)
        for original in self._entries.originals:
            if original.is_folder:
                continue
            source = self._path_of(original, present)
            if source and original in self._moved:  # one of its names came back with a folder
                with self._recording_errors(source):
                    os.unlink(self._moved[original])
                    del self._moved[original]
            for path in original.names:
                if path not in present and (path in self._entries.changed or original.copy):
                    with self._recording_errors(path):
                        self._restore_name(path, original, source)
                        source = source or path

    def _restore_name(self, path: str, original: Original, source: str | None) -> None:
        """`source` is a name that the original has already."""
        if original.is_folder and _lstat(path):
            return
        folder = os.path.dirname(path)
        if not self._is_direct(folder) or _lstat(path):
            raise OSError(errno.EEXIST, "something else is in its way")
        self._repaired.add(path)
        if original in self._moved:
            os.rename(self._moved[original], path)
            del self._moved[original]
        elif source := source or (original.link if _lstat(original.link) else None):
            shared.journal.hard_link(source, path)
        else:
            self._remake(path, original)

    @functools.cached_property
    def _is_direct(self) -> Callable[[str], bool]:
        return functools.cache(lambda folder: os.path.realpath(folder) == folder)

    def _remake(self, path: str, original: Original) -> None:
        if original.is_folder:
            os.mkdir(path, 0o700)
        elif original.target:
            os.symlink(original.target, path)
        elif not original.is_file:
            os.mknod(path, original.mode, original.device)
        elif original.copy:
            os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
        else:
            raise OSError(errno.ENOENT, "another program has moved it")
        self._remade.add(original)

    def _restore_file(self, path: str, original: Original) -> None:
        if original.copy:
            self._restore_bytes(path, original)
        touched = original.copy or original.altered or original.removed or original in self._remade
        if touched and set(metadata.restore(path, original)) - {"time"}:
            self._repaired.update(original.names)

    def _restore_bytes(self, path: str, original: Original) -> None:
        """Writes the bytes in place, so that all hard links to the file get them too."""
        found, size = os.lstat(path), os.stat(original.copy).st_size
        progress = self._progress(path, size)
        with shared.journal.permitted(path, stat.S_IRUSR | stat.S_IWUSR):
            appended = found.st_size >= size and shared.copies.begins_with(
                path, original.copy, progress
            )
            sparse = original.blocks * 512 < original.size
            if sparse and getattr(found, "st_blocks", 0) > original.blocks + _SPARE_BLOCKS:
                appended = False
            if appended and found.st_size == size:
                return
            self._repaired.update(original.names)
            if original not in self._remade and inode_of(found) in self._busy:
                raise OSError(errno.EBUSY, _BUSY)
            if appended:
                os.truncate(path, size)
                return
            try:
                shared.copies.copy_bytes(original.copy, path, progress)
            except OSError as error:
                same_disk = os.stat(original.copy).st_dev == found.st_dev
                if error.errno != errno.ENOSPC or found.st_nlink > 1 or not same_disk:
                    raise
                os.unlink(path)  # with no room for both, the copy becomes the file
                os.link(original.copy, path)
                self._remade.add(original)

    def _restore_folder(self, path: str, found: os.stat_result) -> None:
        original = self._entries.names[path]
        if not original or not self._can_become(original, found):
            if mode := self._unlocked.get(inode_of(found)):
                os.chmod(path, mode)
            return
        unchanged = shared.journal.listing(path) == original.listing
        if unchanged and os.lstat(path).st_mtime_ns != original.times[1]:
            with contextlib.suppress(PermissionError):  # it may be somebody else's
                metadata.restore_times(path, original)
        if original.altered or path in self._entries.changed or inode_of(found) in self._unlocked:
            with self._recording_errors(path):
                metadata.restore(path, original)
            if differs := metadata.differences(path, original):
                self._report_problem(path, original, f"its {differs[0]} is not as before")

    def _verify_files(self, present: dict[str, os.stat_result]) -> None:
        for original in self._entries.originals:
            problems = self._problems(original, present)
            for path, problem in problems.items():
                self._report_problem(path, original, problem)
            if not original.is_folder:
                repaired = self._repaired.intersection(original.names)
                self._result.written |= repaired
                self._result.verified |= set() if problems else repaired
        for path, found in present.items():
            if not self._entries.names[path] and not stat.S_ISDIR(found.st_mode):
                reason = self._errors.get(path, "another program has made it")
                self._result.doubts.append(f"The new file {path} was left in place: {reason}.")

    def _problems(self, original: Original, present: dict[str, os.stat_result]) -> dict[str, str]:
        """For each name that is not as it was, the reason."""
        changed = self._entries.changed
        names = [n for n in original.names if n in changed or original.copy or original.altered]
        path = self._path_of(original, present)
        if original in self._moved or not path:
            replaced = "another program has replaced or removed it"
            return dict.fromkeys(
                names if changed.intersection(names) or original.copy else (), replaced
            )
        inode = inode_of(present[path])
        if unlinked := [n for n in names if n not in present or inode_of(present[n]) != inode]:
            return dict.fromkeys(unlinked, "it is no longer a hard link to its other names")
        try:
            problem = "" if original.is_folder else self._problem(path, original)
        except OSError as error:
            problem = f"it cannot be checked ({error.strerror})"
        return {path: problem} if problem else {}

    def _problem(self, path: str, original: Original) -> str:
        remade = original in self._remade
        if remade and original.links > len(original.names):
            return "it has another hard link, which could not be found"
        if original.copy and not same_bytes(
            path, original.copy, self._progress(path, original.size)
        ):
            return "its bytes differ"
        if original.target and os.readlink(path) != original.target:
            return "it leads elsewhere"
        if original.copy or original.altered or original.removed or remade:
            differs = metadata.differences(path, original)
            return f"its {differs[0]} is not as before" if differs else ""
        found = os.lstat(path)
        if (found.st_size, found.st_mtime_ns) != (original.size, original.times[1]):
            # The run only moved it, so what was written since is another program's, and stays.
            self._repaired.difference_update(original.names)
        return ""

    def _report_problem(self, path: str, original: Original, problem: str) -> None:
        text = f"{path} could not be put back: {self._errors.get(path, problem)}."
        kept = original.copy or self._moved.get(original) or original.link
        self._result.doubts.append(f"{text} The original is {kept}." if kept else text)
