"""What the driver asks of a tracer, and what a tracer tells the driver."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple


@dataclass(frozen=True)
class Plan:
    """probe/tracer/plan.py explains each field."""

    pinning: bool = False
    released: tuple[str, ...] = ()
    wide: bool = False
    own: tuple[str, ...] = ()
    last_step: int | None = None
    final_check: int | None = None
    zoom: tuple[str, int] | None = None
    #: In a plain run: reverse folder listings, and fill a native program's new memory.
    perturb: bool = False
    epoch: float = 0.0
    journal: str | None = None
    #: In a native program: make each line that allocates memory a suspect of its own.
    heap_lines: bool = False
    audit: dict[str, Any] = field(default_factory=dict)

    def write(self, folder: Path) -> None:
        """The length of an environment variable would move a native program's stack."""
        (folder / "plan").write_text(json.dumps(asdict(self)))
        numbers = [self.pinning, self.perturb, self.heap_lines, self.last_step or 0, self.epoch]
        first = " ".join(str(int(number)) for number in numbers)
        (folder / "native-plan").write_text("\n".join([first, *self.released, ""]), "utf-8")


class Place(NamedTuple):
    file: str | None = None
    line: int | None = None
    #: For native code.
    function: str | None = None


@dataclass(frozen=True)
class Note:
    topic: str = "suspect"
    key: str = ""
    process: int = 0
    kind: str = ""
    #: The line to blame, and the nearest line of the user's own code.
    made: Place = field(default_factory=Place)
    user: Place = field(default_factory=Place)
    #: Whether the user's own code is to blame.
    own: bool = False
    #: For a global generator: whose it is.
    generator: str = ""
    #: The function that was called, and the name by which a library knows it.
    call: str = ""
    patch: str = ""
    text: str = ""
    status: int = 0
    #: A native program's callers, from the inside out: the file and the address in it.
    frames: tuple[tuple[str, int], ...] = ()

    @classmethod
    def parse(cls, line: bytes) -> "Note":
        fields = json.loads(line.decode(errors="surrogateescape"))
        places = {name: Place(*fields[name]) for name in ("made", "user") if name in fields}
        return cls(**fields | places | {"frames": tuple(map(tuple, fields.get("frames", ())))})
