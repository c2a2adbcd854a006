"""Tells which new files may belong to a file that existed, as a database's journal does.

Left beside the restored file, such a file would be read as a part of it.
"""
# Paths are strings here: this runs for every changed file, and pathlib is several times slower.
# ruff: noqa: PTH119, PTH120

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable

_JOURNAL = re.compile(r"(.+)[-._](wal|shm|journal|lock|mj[0-9A-F]+)", re.DOTALL)
#: How stores that consist of many files name their parts: LMDB, LevelDB, sharded checkpoints.
_PART = re.compile(
    r"(?i:(^|[-._])(wal|journal|lock|manifest|index|idx|shard|segment)([-._\d]|$))"
    r"|^\d+\.\w+$|^(CURRENT|LOG|OPTIONS)\b|\.data-\d+-of-"
)


def _stem(path: str) -> str:
    return os.path.basename(path).lstrip(".#~").partition(".")[0]


def is_named_after(new: str, old: str) -> bool:
    """As study.db-wal, study.idx and .study.db.swp are named after study.db, in one folder."""
    (folder, name), (old_folder, old_name) = os.path.split(new), os.path.split(old)
    longer = re.search(rf"(^|[\W_]){re.escape(old_name)}($|[\W_])", name)
    return folder == old_folder and bool(longer or _stem(new) == _stem(old))


def journal_of(new: str) -> str | None:
    """The path of the file whose journal this is, to judge by its name."""
    match = _JOURNAL.fullmatch(new)
    return match[1] if match else None


class Sidecars:
    def __init__(self, old: Iterable[str], general_folders: Collection[str]) -> None:
        """`old` are the files that the runs opened for writing, replaced or removed.

        A general folder, such as the one that the command runs in, holds unrelated files. Any
        other folder may be one store, whose files have any names.
        """
        self._general = general_folders
        self._in_folder: defaultdict[str, list[str]] = defaultdict(list)
        self._by_word: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for path in sorted(old):
            self._in_folder[os.path.dirname(path)].append(path)
            self._by_word[os.path.dirname(path), _words(path)[0]].append(path)

    def by_name(self, new: str) -> str | None:
        folder = os.path.dirname(new)
        alike = (old for word in _words(new) for old in self._by_word.get((folder, word), ()))
        return next((old for old in alike if is_named_after(new, old)), None)

    def by_place(self, new: str) -> str | None:
        folder, name = os.path.split(new)
        if folder in self._in_folder and _PART.search(name):
            return self._in_folder[folder][0]
        while folder not in self._general and folder != os.path.dirname(folder):
            if folder in self._in_folder:
                return self._in_folder[folder][0]
            folder = os.path.dirname(folder)
        return None


def _words(path: str) -> list[str]:
    return re.findall(r"[^\W_]+", os.path.basename(path)) or [""]
