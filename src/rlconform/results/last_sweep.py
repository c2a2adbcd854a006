"""The outcome of the last sweep over Ray's releases, which ships with rlconform."""

import lzma
from dataclasses import dataclass
from pathlib import Path

import msgspec

from rlconform.core import paths
from rlconform.results.file import Results

FILE = paths.SUITES / "last-sweep.json.xz"


@dataclass(frozen=True)
class Sweep:
    #: The day on which it began, and rlconform's commit: "FIRST to LAST" if that changed.
    date: str
    commit: str
    runs: list[Results]

    def write(self, path: Path = FILE) -> None:
        path.write_bytes(lzma.compress(msgspec.json.encode(self)))


def read_sweep(path: Path = FILE) -> Sweep:
    return msgspec.json.decode(lzma.decompress(path.read_bytes()), type=Sweep)
