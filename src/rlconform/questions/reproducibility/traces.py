"""Reads the trace: a folder of files, called lanes, that hold one record on each line."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

UPDATE = "optimizer step"
INITIAL = "initial weights"
GRADIENTS = "gradients"
FINAL = "final weights"
NETWORKS = "network state"
ENVIRONMENT_STEP = "environment step"
WEIGHT_STAGES = (INITIAL, GRADIENTS, UPDATE, NETWORKS, FINAL)
_BLOCK = 1 << 22


@dataclass(frozen=True)
class Record:
    time: float
    stage: str
    step: int
    values: dict[str, str]
    #: For an environment's record: the key of the note that says which line made it.
    origin: str = ""

    @classmethod
    def parse(cls, line: bytes) -> "Record":
        when, stage, step, *fields = line.decode(errors="replace").rstrip("\r\n").split("\t")
        time, _, origin = when.partition("@")
        values = dict(field.rpartition("=")[::2] for field in fields if field)
        return cls(float(time), stage, int(step), values, origin)


def is_root(lane: Path) -> bool:
    return lane.name.startswith("root")


def process_of(lane: Path) -> str:
    return lane.name.split("-")[1]


def lanes(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.lane"))


def lines(lane: Path, offset: int = 0) -> Iterator[bytes]:
    """The whole lines from `offset` on."""
    with lane.open("rb") as file:
        file.seek(offset)
        for line in file:
            if line.endswith(b"\n"):
                yield line


@dataclass
class Progress:
    """How far a run has come, read as it grows."""

    folder: Path
    #: The optimizer steps of the process that has taken most, and the steps of all environments.
    updates: int = 0
    environment_steps: int = 0
    records: int = 0
    weights_moved: bool = False
    #: Whether modules were checked beside the optimizers' weights.
    networks: bool = False
    #: The optimizer steps of each process that has written a record.
    processes: Counter[str] = field(default_factory=Counter)
    _offsets: Counter[Path] = field(default_factory=Counter)
    _first_digests: dict[tuple[Path, tuple[str, ...]], set[bytes]] = field(default_factory=dict)

    def advance(self) -> bool:
        before = self.records
        for lane in lanes(self.folder):
            if lane.stat().st_size > self._offsets[lane]:
                with lane.open("rb") as file:
                    file.seek(self._offsets[lane])
                    while block := file.read(_BLOCK) + file.readline():
                        self._count(lane, block[: block.rfind(b"\n") + 1])
                        if not block.endswith(b"\n"):
                            break
        self.updates = max(self.processes.values(), default=0)
        return self.records > before

    def _count(self, lane: Path, block: bytes) -> None:
        self._offsets[lane] += len(block)
        self.records += block.count(b"\n")
        self.processes[process_of(lane)] += block.count(f"\t{UPDATE}\t".encode())
        self.environment_steps += block.count(f"\t{ENVIRONMENT_STEP}\t".encode())
        self.networks |= any(f"\t{stage}\t".encode() in block for stage in (NETWORKS, FINAL))
        if not self.weights_moved and any(s.encode() in block for s in (INITIAL, UPDATE)):
            self.weights_moved = any(self._moved(lane, line) for line in block.splitlines())

    def _moved(self, lane: Path, line: bytes) -> bool:
        record = Record.parse(line)
        if record.stage not in (INITIAL, UPDATE):
            return False
        digests = line.split(b"\t", 3)[3]
        key = lane, tuple(record.values)
        unseen = key not in self._first_digests
        seen = self._first_digests.setdefault(key, set())
        if record.stage == INITIAL or unseen:
            seen.add(digests)
        return digests not in seen
