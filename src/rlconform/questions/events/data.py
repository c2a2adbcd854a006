"""What the event checks are given: one trial's event files and results, as plain data."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

REBUILD = "Write the curves again from the results: rlconform events PATH --rebuild OUT"
#: The file that Tune writes into a trial's folder before the first result.
TUNE_PARAMETERS = "params.json"


class Writer(Enum):
    """A library that saves its results in a table or a JSON log, beside its event files."""

    TUNE = "Tune"
    SB3 = "Stable-Baselines3"


@dataclass(frozen=True)
class Damage:
    kind: str  # "truncated", "corrupt", or "bad-clock" for a record whose time is NaN
    offset: int
    length: int
    #: The record still parses, so a loader that skips checksums reads on.
    parses: bool = False


@dataclass
class Points:
    """Values are float32, as TensorBoard shows them."""

    steps: "array[int]" = field(default_factory=lambda: array("q"))
    values: "array[float]" = field(default_factory=lambda: array("f"))

    def at(self, indices: Sequence[int]) -> "Points":
        return Points(
            array("q", [self.steps[i] for i in indices]),
            array("f", [self.values[i] for i in indices]),
        )


@dataclass
class Series(Points):
    """The points of one tag in one event file, and the byte at which each one's record starts."""

    offsets: "array[int]" = field(default_factory=lambda: array("q"))


@dataclass
class EventFile:
    path: Path
    size: int
    series: dict[str, Series] = field(default_factory=dict)
    #: Tags of histograms, images and text, with the offset of the first such value.
    other_tags: dict[str, int] = field(default_factory=dict)
    #: The steps and offsets of the values that hold no number.
    blanks: dict[str, Series] = field(default_factory=dict)
    #: Tags whose scalars are tensors of another type than float32.
    wide_tags: set[str] = field(default_factory=set)
    damage: list[Damage] = field(default_factory=list)
    records: int = 0
    #: Whether the file is still being written, so that its last records may be missing.
    writing: bool = False

    def scalars(self, *, after: int = -1) -> int:
        if after < 0:
            return sum(len(series.steps) for series in self.series.values())
        return sum(offset > after for series in self.series.values() for offset in series.offsets)


@dataclass
class Expected(Points):
    """One metric's numbers in the results, NaN included."""

    #: For a table, the numbers as it spells them. Each string holds many, with spaces between.
    spellings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class NonNumber:
    """A metric's first value that is no number, though it may be meant as one."""

    kind: str  # "tensor", "list" or "text"
    step: int
    text: str


@dataclass
class Reference:
    """What the event files should hold, according to one results file."""

    source: str = "result.json"
    writer: Writer = Writer.TUNE
    series: dict[str, Expected] = field(default_factory=dict)
    non_numbers: dict[str, NonNumber] = field(default_factory=dict)
    #: Tags of the results that do not say their step.
    stepless_tags: set[str] = field(default_factory=set)
    #: For each result: its step, and Tune's iteration and time, or else NaN.
    steps: list[int] = field(default_factory=list)
    iterations: list[float] = field(default_factory=list)
    times: list[float] = field(default_factory=list)
    #: Tune's `done`, `date` and `time_this_iter_s` in the last result.
    done: bool | None = None
    date: str = ""
    iteration_seconds: float = 0.0

    @property
    def results(self) -> int:
        return len(self.steps)


@dataclass(frozen=True)
class Failure:
    """The last entry of Tune's error.txt."""

    last_line: str
    #: Whether the trial was restored, and reported again.
    recovered: bool


@dataclass
class Trial:
    path: Path
    files: list[EventFile] = field(default_factory=list)
    reference: Reference | None = None
    #: The same results in the writer's other format.
    second_reference: Reference | None = None
    notes: list[str] = field(default_factory=list)
    #: Why the results cannot be read.
    error: str | None = None
    failure: Failure | None = None
    #: Event files that TensorBoard ignores because of their names.
    misnamed: list[str] = field(default_factory=list)
    is_empty_folder: bool = False
    #: Whether its subfolders hold runs, as those of `add_scalars` do.
    has_runs_below: bool = False
    #: Tune reported a result a moment ago, and did not mark it as the last.
    reported_lately: bool = False

    @property
    def scalars(self) -> int:
        return sum(file.scalars() for file in self.files)

    @property
    def tags(self) -> list[str]:
        return sorted({tag for file in self.files for tag in file.series})

    @property
    def results(self) -> int:
        return self.reference.results if self.reference else 0

    @property
    def died(self) -> bool:
        return self.failure is not None and not self.failure.recovered

    @property
    def writer(self) -> Writer | None:
        return self.reference.writer if self.reference else None

    @property
    def writing(self) -> bool:
        return any(file.writing for file in self.files)


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str
    fix: str = REBUILD
    tag: str | None = None
    step: int | None = None
    file: str | None = None
    offset: int | None = None


@dataclass(frozen=True)
class Remark:
    """Something about a tag that is worth a note and is no fault. Equal texts are merged."""

    text: str
    tag: str
