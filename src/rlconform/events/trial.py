"""Reads all that one trial's folder holds."""

from dataclasses import dataclass, field
from pathlib import Path

from rlconform.errors import InputError
from rlconform.events.reference import Reference, expect
from rlconform.events.result_log import read_result_log
from rlconform.events.scalars import EventFile, read_event_file


@dataclass
class Trial:
    path: Path
    files: list[EventFile] = field(default_factory=list)
    reference: Reference | None = None
    #: The name of the file that the reference comes from.
    source: str = ""
    notes: list[str] = field(default_factory=list)

    @property
    def scalars(self) -> int:
        return sum(file.scalars() for file in self.files)

    @property
    def tags(self) -> list[str]:
        return sorted({tag for file in self.files for tag in file.series})


def is_event_file(path: Path) -> bool:
    """TensorBoard's own rule, less the shadow files that macOS leaves in archives."""
    return "tfevents" in path.name and not path.name.startswith("._") and path.is_file()


def read_trial(folder: Path) -> Trial:
    trial = Trial(folder)
    if (folder / "result.json").is_file():
        trial.source = "result.json"
        trial.reference = expect(read_result_log(folder / trial.source, trial.notes))
    try:
        trial.files = [read_event_file(p) for p in sorted(folder.iterdir()) if is_event_file(p)]
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
    return trial
