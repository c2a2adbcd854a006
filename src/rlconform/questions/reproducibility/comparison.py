"""Compares the traces of two runs, while the second is going.

The first run is the reference, and the second the new run. A run is whole if it ended by itself
with status 0, and was not stopped by us.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rlconform.questions.reproducibility.traces import (
    FINAL,
    INITIAL,
    Record,
    is_root,
    lines,
    trace_files,
)


@dataclass(frozen=True)
class Divergence:
    stage: str
    step: int
    #: The first value that differs; None where the runs do different things here.
    tensor: str | None
    #: The record's number in its file, and the file in each run.
    record: int
    files: tuple[Path | None, Path]
    #: When the second run wrote the record; infinite if it never did.
    time: float
    origin: str = ""

    @property
    def in_worker(self) -> bool:
        return not is_root(self.files[1])

    def __str__(self) -> str:
        where = self.stage if self.stage in (INITIAL, FINAL) else f"{self.stage} {self.step}"
        where += " of a worker" if self.in_worker else ""
        return f'{where}, "{self.tensor}"' if self.tensor else f"{where}, which one run lacks"


def _content(line: bytes) -> bytes:
    """The record without its time, which differs between runs."""
    return line.partition(b"\t")[2]


def _stage(line: bytes) -> bytes:
    return line.split(b"\t", 2)[1]


def _divergence(
    number: int, ours: bytes, theirs: bytes, pair: tuple[Path | None, Path]
) -> Divergence:
    """Either line may be empty, where that run has ended."""
    first, second = (Record.parse(line) if line else None for line in (ours, theirs))
    # Where one run has come to its end, the other's record says what it lacks.
    shown = first if first and (not second or second.stage == FINAL) else second
    assert shown
    tensor = None
    if first and second and first.stage == second.stage:
        names = first.values | second.values
        tensor = next((n for n in names if first.values.get(n) != second.values.get(n)), None)
    time = second.time if second else math.inf
    return Divergence(shown.stage, shown.step, tensor, number, pair, time, shown.origin)


def _may_be_missing(line: bytes, file: Path) -> bool:
    """A child's parent may end it before it has written its last record."""
    return not line or (not is_root(file) and _stage(line) == FINAL.encode())


@dataclass
class _Follower:
    """How far one trace file of the new run has been compared."""

    #: The reference's files that it equals so far, each with the offset reached in it.
    candidates: dict[Path, int]
    offset: int = 0
    records: int = 0
    #: Whether no candidate matches any longer, so that the rest of the file is not compared.
    finished: bool = False


class Comparison:
    """A process has another ID in each run, so trace files are paired by their content."""

    def __init__(
        self, reference: Path, reference_is_whole: bool, new: Path, stages: Sequence[str] = ()
    ) -> None:
        """With `stages`, other records are left out."""
        self._whole, self._new = reference_is_whole, new
        self._stages = {stage.encode() for stage in stages}
        #: The reference's files by their first record, and the first records of the new run.
        self._by_first: defaultdict[bytes, list[Path]] = defaultdict(list)
        for file in trace_files(reference):
            if first := self._next(file):
                self._by_first[_content(first)].append(file)
        self._followers: dict[Path, _Follower] = {}
        self._firsts: set[bytes] = set()
        self._found: list[Divergence] = []
        #: Workers' files that a reference lacks, but might have written had it not been cut short.
        self._uncertain: list[Divergence] = []

    def _lines(self, file: Path, offset: int) -> Iterator[tuple[bytes, int]]:
        """Each record that counts, and the offset after it."""
        for line in lines(file, offset):
            offset += len(line)
            if not self._stages or _stage(line) in self._stages:
                yield line, offset

    def _next(self, file: Path, offset: int = 0) -> bytes:
        return next(self._lines(file, offset), (b"", 0))[0]

    def advance(self, caught_up: bool = False) -> Divergence | None:
        """The earliest difference so far. `caught_up`: the new run is as far as the reference."""
        for file in trace_files(self._new):
            follower = self._followers.get(file) or self._start_following(file)
            if follower and not follower.finished:
                self._follow(file, follower)
        # If each run has come as far and has a file that the other lacks, those files differ.
        lacking = caught_up and self._uncertain and self._by_first.keys() - self._firsts
        if self._found or lacking:
            return min(self._found + self._uncertain, key=lambda d: d.time)
        return None

    def finish(self, new_is_whole: bool, caught_up: bool) -> Divergence | None:
        """Once the new run has ended by itself, it must have all that the reference has."""
        if (found := self.advance(caught_up or new_is_whole)) or not new_is_whole:
            return found
        unpaired = [file for alike in self._by_first.values() for file in alike]
        # Longer files choose first, since a short one may equal the start of several.
        for file, follower in sorted(self._followers.items(), key=lambda item: -item[1].records):
            rests = {c: self._next(c, at) for c, at in follower.candidates.items() if c in unpaired}
            if equal := [other for other, rest in rests.items() if _may_be_missing(rest, other)]:
                unpaired.remove(equal[0])
            elif rests and not follower.finished:
                other, rest = rests.popitem()
                return _divergence(follower.records + 1, rest, b"", (other, file))
            elif self._whole and not _may_be_missing(self._next(file), file):
                return _divergence(1, b"", self._next(file), (None, file))
        for other in unpaired:
            if not _may_be_missing(self._next(other), other):
                return _divergence(1, self._next(other), b"", (other, other))
        return None

    def _start_following(self, file: Path) -> _Follower | None:
        """Finds the reference's files with the same first record. None if the file is empty."""
        if not (first := self._next(file)):
            return None
        self._firsts.add(_content(first))
        alike = self._by_first.get(_content(first), [])
        follower = self._followers[file] = _Follower(dict.fromkeys(alike, 0), finished=not alike)
        if alike:
            return follower
        unpaired = [
            (not content.startswith(_stage(first)), other)
            for content, others in self._by_first.items()
            for other in others
            if content not in self._firsts and is_root(other) == is_root(file)
        ]
        other_stage, other = min(unpaired) if unpaired else (True, None)
        if not (other_stage and _may_be_missing(first, file)):
            found = _divergence(1, self._next(other) if other else b"", first, (other, file))
            sure = self._whole or (other and is_root(file))
            (self._found if sure else self._uncertain).append(found)
        return follower

    def _skip_equal(self, file: Path, follower: _Follower) -> None:
        """The usual case, in a tighter loop: one candidate is left, and every record counts."""
        ((other, at),) = follower.candidates.items()
        offset, records = follower.offset, follower.records
        for line, their in zip(lines(file, offset), lines(other, at), strict=False):
            if line.partition(b"\t")[2] != their.partition(b"\t")[2]:
                break
            offset, at, records = offset + len(line), at + len(their), records + 1
        follower.offset, follower.records, follower.candidates = offset, records, {other: at}

    def _follow(self, file: Path, follower: _Follower) -> None:
        if len(follower.candidates) == 1 and not self._stages:
            self._skip_equal(file, follower)
        readers = {other: self._lines(other, at) for other, at in follower.candidates.items()}
        for line, follower.offset in self._lines(file, follower.offset):  # noqa: B020
            follower.records += 1
            theirs = {other: next(readers[other], (b"", 0)) for other in follower.candidates}
            content = _content(line)
            equal = {
                other: at for other, (their, at) in theirs.items() if _content(their) == content
            }
            if not equal:
                follower.finished = True
                other, (their, _) = min(theirs.items(), key=lambda item: len(item[1][0]))
                if their or (self._whole and not _may_be_missing(line, file)):
                    self._found.append(_divergence(follower.records, their, line, (other, file)))
                else:
                    follower.candidates = {other: follower.candidates[other]}
                return
            follower.candidates = equal
