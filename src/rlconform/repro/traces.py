"""Reads the lanes that the tracer writes, and compares two runs while the second is going."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

UPDATE = "optimizer step"
INITIAL = "initial weights"


@dataclass(frozen=True)
class Record:
    time: float
    stage: str
    step: int
    values: dict[str, str]

    @classmethod
    def parse(cls, line: bytes) -> "Record":
        time, stage, step, *fields = line.decode(errors="replace").rstrip("\r\n").split("\t")
        values = dict(field.rpartition("=")[::2] for field in fields if field)
        return cls(float(time), stage, int(step), values)


@dataclass(frozen=True)
class Divergence:
    stage: str
    step: int
    #: The first value that differs; None where the runs do different things here.
    tensor: str | None
    #: The record's number in its lane, and the lane in each run.
    record: int
    lanes: tuple[Path | None, Path]
    time: float

    @property
    def in_worker(self) -> bool:
        return not is_root(self.lanes[1])

    def __str__(self) -> str:
        where = self.stage if self.stage == INITIAL else f"{self.stage} {self.step}"
        where += " of a worker" if self.in_worker else ""
        return f'{where}, "{self.tensor}"' if self.tensor else f"{where}, which one run lacks"


def is_root(lane: Path) -> bool:
    return lane.name.startswith("root")


def lanes(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.lane"))


def lines(lane: Path, offset: int = 0) -> Iterator[bytes]:
    """The whole lines from `offset` on."""
    with lane.open("rb") as file:
        file.seek(offset)
        for line in file:
            if line.endswith(b"\n"):
                yield line


def _content(line: bytes) -> bytes:
    return line.partition(b"\t")[2]


def _divergence(
    number: int, ours: bytes, theirs: bytes, pair: tuple[Path | None, Path]
) -> Divergence:
    """Either line may be empty, where that run has ended."""
    first, second = (Record.parse(line) if line else None for line in (ours, theirs))
    shown = second or first
    assert shown
    tensor = None
    if first and second and first.stage == second.stage:
        names = first.values | second.values
        tensor = next((n for n in names if first.values.get(n) != second.values.get(n)), None)
    return Divergence(
        shown.stage, shown.step, tensor, number, pair, second.time if second else 1e18
    )


@dataclass
class _Follower:
    """One lane of the new run, and the reference lanes that it equals so far, with offsets."""

    candidates: dict[Path, int]
    offset: int = 0
    records: int = 0


@dataclass
class Progress:
    """How far a run has come, read as it grows."""

    folder: Path
    updates: int = 0
    records: int = 0
    weights_moved: bool = False
    _offsets: Counter[Path] = field(default_factory=Counter)
    _updates: Counter[str] = field(default_factory=Counter)
    _first_digests: dict[tuple[Path, tuple[str, ...]], set[bytes]] = field(default_factory=dict)

    def advance(self) -> bool:
        before = self.records
        for lane in lanes(self.folder):
            for line in lines(lane, self._offsets[lane]):
                self._offsets[lane] += len(line)
                self.records += 1
                if line.split(b"\t", 2)[1] == UPDATE.encode():
                    self._updates[lane.name.split("-")[1]] += 1
                if not self.weights_moved:
                    self._look_at_weights(lane, line)
        self.updates = max(self._updates.values(), default=0)
        return self.records > before

    def _look_at_weights(self, lane: Path, line: bytes) -> None:
        record = Record.parse(line)
        if record.stage in (INITIAL, UPDATE):
            digests = line.split(b"\t", 3)[3]
            key = lane, tuple(record.values)
            unseen = key not in self._first_digests
            seen = self._first_digests.setdefault(key, set())
            if record.stage == INITIAL or unseen:
                seen.add(digests)
            self.weights_moved = digests not in seen


class Comparison:
    """Processes have no name that holds from run to run, so lanes are paired by what they hold."""

    def __init__(self, reference: Path, reference_is_whole: bool, new: Path) -> None:
        self._whole, self._new = reference_is_whole, new
        self._by_opening: defaultdict[bytes, list[Path]] = defaultdict(list)
        for lane in lanes(reference):
            if opening := next(lines(lane), None):
                self._by_opening[_content(opening)].append(lane)
        self._followers: dict[Path, _Follower] = {}
        self._settled: set[Path] = set()
        self._openings: set[bytes] = set()
        self._found: list[Divergence] = []
        #: A worker's lane with no like in a reference that was cut short may have come later there.
        self._doubtful: list[Divergence] = []

    def advance(self) -> Divergence | None:
        """The earliest difference so far."""
        for lane in lanes(self._new):
            if lane not in self._settled and (lane in self._followers or self._adopt(lane)):
                self._follow(lane, self._followers[lane])
        return min(self._found + self._doubtful, key=lambda d: d.time) if self._found else None

    def finish(self, new_is_whole: bool) -> Divergence | None:
        if (found := self.advance()) or not (self._whole and new_is_whole):
            return found
        for lane, follower in self._followers.items():
            rests = {c: next(lines(c, offset), b"") for c, offset in follower.candidates.items()}
            if is_root(lane) and lane not in self._settled and all(rests.values()):
                other, rest = rests.popitem()
                return _divergence(follower.records + 1, rest, b"", (other, lane))
        for opening, (other, *_) in self._by_opening.items():
            if opening not in self._openings:
                return _divergence(1, next(lines(other)), b"", (other, other))
        return None

    def _adopt(self, lane: Path) -> bool:
        if not (opening := next(lines(lane), None)):
            return False
        self._openings.add(_content(opening))
        if alike := self._by_opening.get(_content(opening)):
            self._followers[lane] = _Follower(dict.fromkeys(alike, 0))
            return True
        self._settled.add(lane)
        stage = _content(opening).partition(b"\t")[0]
        unpaired = [
            (not content.startswith(stage), other)
            for content, others in self._by_opening.items()
            for other in others
            if content not in self._openings and is_root(other) == is_root(lane)
        ]
        other = min(unpaired)[1] if unpaired else None
        found = _divergence(1, next(lines(other)) if other else b"", opening, (other, lane))
        (self._found if self._whole or (other and is_root(lane)) else self._doubtful).append(found)
        return False

    def _follow(self, lane: Path, follower: _Follower) -> None:
        readers = {other: lines(other, offset) for other, offset in follower.candidates.items()}
        for line in lines(lane, follower.offset):
            follower.offset += len(line)
            follower.records += 1
            theirs = {other: next(readers[other], b"") for other in follower.candidates}
            follower.candidates = {
                other: follower.candidates[other] + len(their)
                for other, their in theirs.items()
                if _content(their) == _content(line)
            }
            if not follower.candidates:
                self._settled.add(lane)
                other, their = min(theirs.items(), key=lambda item: len(item[1]))
                # A worker that is ended by its parent stops wherever it happens to be.
                if their or (self._whole and is_root(lane)):
                    self._found.append(_divergence(follower.records, their, line, (other, lane)))
                return
