"""Reads the trace: a folder of `.lane` files, each of which has one record on a line."""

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


def is_root(file: Path) -> bool:
    """Whether the main thread of the command's first process wrote it."""
    return file.name.startswith("root")


def process_of(file: Path) -> str:
    return file.name.split("-")[1]


def trace_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.lane"))


def lines(file: Path, offset: int = 0) -> Iterator[bytes]:
    """The whole lines from `offset` on."""
    with file.open("rb") as content:
        content.seek(offset)
        for line in content:
            if not line.endswith(b"\n"):
                return  # its rest may be written by now, and would read as a line of its own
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
        for file in trace_files(self.folder):
            if file.stat().st_size > self._offsets[file]:
                with file.open("rb") as content:
                    content.seek(self._offsets[file])
                    while block := content.read(_BLOCK) + content.readline():
                        self._count(file, block[: block.rfind(b"\n") + 1])
                        if not block.endswith(b"\n"):
                            break
        self.updates = max(self.processes.values(), default=0)
        return self.records > before

    def _count(self, file: Path, block: bytes) -> None:
        self._offsets[file] += len(block)
        self.records += block.count(b"\n")
        self.processes[process_of(file)] += block.count(f"\t{UPDATE}\t".encode())
        self.environment_steps += block.count(f"\t{ENVIRONMENT_STEP}\t".encode())
        self.networks |= any(f"\t{stage}\t".encode() in block for stage in (NETWORKS, FINAL))
        if not self.weights_moved and any(s.encode() in block for s in (INITIAL, UPDATE)):
            self.weights_moved = any(self._moved(file, line) for line in block.splitlines())

    def _moved(self, file: Path, line: bytes) -> bool:
        """Whether this record shows weights that differ from those first seen for its tensors."""
        record = Record.parse(line)
        if record.stage not in (INITIAL, UPDATE):
            return False
        digests = line.split(b"\t", 3)[3]
        key = file, tuple(record.values)
        unseen = key not in self._first_digests
        seen = self._first_digests.setdefault(key, set())
        if record.stage == INITIAL or unseen:
            seen.add(digests)
        return digests not in seen
