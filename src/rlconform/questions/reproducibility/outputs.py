"""What a run printed and wrote: weaker evidence, for a program that leaves no trace."""

import hashlib
import itertools
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rlconform.core.errors import InputError

PRINTED = "what it prints"
#: File systems stamp files from a clock that lags a little.
_CLOCK_SLACK = 0.05
#: A smaller file is kept, so that the line that differs can be shown.
_KEPT_BYTES = 1 << 22
_SHOWN = 100
#: A fraction with four significant digits that is no part of a version, or a checksum.
_PRECISE = re.compile(rb"(?<![\d.])(?=[0.]*[1-9](?:\.?\d){3})\d*\.\d+(?!\.?\d)|\b[0-9a-f]{16,}\b")
_NUMBER = re.compile(rb"\d+(?:\.\d+)*")
_ENOUGH_NUMBERS = 20


@dataclass(frozen=True)
class Output:
    digest: str
    size: int
    #: A copy, if one was kept, and the run's name where that is to be masked in it.
    copy: Path | None
    run: str = ""

    def lines(self) -> Iterator[bytes]:
        if self.copy:
            with self.copy.open("rb") as file:
                for line in file:
                    yield line.replace(self.run.encode(), b"{run}") if self.run else line


def read_printed(file: Path, run: str) -> Output:
    hashed = hashlib.sha256()
    for line in Output("", 0, file, run).lines():
        hashed.update(line)
    return Output(hashed.hexdigest(), file.stat().st_size, file, run)


def read_outputs(
    names: Sequence[str], folder: Path, run: str, began: float, scratch: Path
) -> dict[str, Output]:
    found: dict[str, Output] = {}
    for name in filter("-".__ne__, names):
        path = folder / (given := Path(name.replace("{run}", run)))
        files = sorted(filter(Path.is_file, path.rglob("*") if path.is_dir() else [path]))
        if not any(file.stat().st_mtime >= began - _CLOCK_SLACK for file in files):
            raise InputError(f"the command did not write {given}, which --compare names")
        for file in files:
            size, copy = file.stat().st_size, scratch / f"compared-{len(found)}"
            with file.open("rb") as content:
                digest = hashlib.file_digest(content, "sha256").hexdigest()
            label = str(given / file.relative_to(path)).replace(run, "{run}")
            kept = shutil.copyfile(file, copy) if size <= _KEPT_BYTES else None
            found[label] = Output(digest, size, kept)
    return found


def could_show_a_difference(label: str, output: Output) -> bool:
    """A program that prints "done" prints the same whatever it has learnt."""
    if label != PRINTED:
        return output.size > 0
    numbers: set[bytes] = set()
    for line in output.lines():
        numbers.update(_NUMBER.findall(line))
        if _PRECISE.search(line) or len(numbers) >= _ENOUGH_NUMBERS:
            return True
    return False


def first_change(ours: dict[str, Output], theirs: dict[str, Output]) -> tuple[str, str] | None:
    """The output that differs, and where, in words."""
    for label in ours | theirs:
        if label not in ours or label not in theirs:
            return label, f"{label}, which one run lacks"
        if ours[label].digest != theirs[label].digest:
            return label, label + _differing_line(ours[label], theirs[label])
    return None


def _differing_line(ours: Output, theirs: Output) -> str:
    pairs = itertools.zip_longest(ours.lines(), theirs.lines(), fillvalue=b"")
    for number, (one, other) in enumerate(pairs if ours.copy and theirs.copy else (), 1):
        if b"\0" in one + other:
            break
        if one != other:
            start = max(0, len(os.path.commonprefix([one, other])) - _SHOWN // 2)  # noqa: RUF071
            shown = [
                x[start : start + _SHOWN].decode(errors="replace").rstrip() for x in (one, other)
            ]
            return f", line {number}: {shown[0]!r} against {shown[1]!r}"
    return ""
