"""Finds the trials under a folder, and reads all that one of them holds."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rlconform.core.errors import InputError
from rlconform.events.progress_table import read_progress_table
from rlconform.events.reference import Reference, expect
from rlconform.events.result_log import read_result_log
from rlconform.events.scalars import EventFile, read_event_file

_SOURCES = {"result.json": read_result_log, "progress.csv": read_progress_table}
#: What Tune writes before the first result.
_PARAMETERS = "params.json"


@dataclass
class Trial:
    path: Path
    files: list[EventFile] = field(default_factory=list)
    reference: Reference | None = None
    #: The name of the file that the reference comes from.
    source: str = ""
    notes: list[str] = field(default_factory=list)
    #: Whether a writer is still at work, so that the last records may yet come.
    writing: bool = False

    @property
    def scalars(self) -> int:
        return sum(file.scalars() for file in self.files)

    @property
    def tags(self) -> list[str]:
        return sorted({tag for file in self.files for tag in file.series})


def _is_event_file(name: str) -> bool:
    """TensorBoard's own rule, less the shadow files that macOS leaves in archives."""
    return "tfevents" in name and not name.startswith("._") and not name.endswith(".profile-empty")


def find_trials(path: Path) -> list[Path]:
    """Folders, or the one event file that `path` is. Links are followed, each folder once."""
    if path.is_file():
        if path.name in _SOURCES:
            return [path.parent]
        if not _is_event_file(path.name):
            raise InputError(
                f"{path} is not an event file: TensorBoard wants 'tfevents' in the name"
            )
        return [path]

    def fail(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}")

    found, visited = [], set()
    for folder, subfolders, names in os.walk(path, onerror=fail, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders.sort()
        if any(name in (*_SOURCES, _PARAMETERS) or _is_event_file(name) for name in names):
            found.append(Path(folder))
    if not found:
        raise InputError(
            f"{path} holds no event file, result.json or progress.csv. If it is the log folder of "
            "algo.train(): recent RLlib writes nothing there, so train through Tune."
        )
    return found


def source_of(folder: Path) -> str:
    return next((n for n in _SOURCES if (folder / n).is_file() and (folder / n).stat().st_size), "")


def results_of(folder: Path, notes: list[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    source = source_of(folder)
    return _SOURCES[source](folder / source, notes)


def read_trial(path: Path) -> Trial:
    """An event file is held against its folder's results only where it is alone there."""
    folder = path if path.is_dir() else path.parent
    trial = Trial(path)
    try:
        files = sorted(p for p in folder.iterdir() if _is_event_file(p.name) and p.is_file())
        if (path == folder or files == [path]) and (source := source_of(folder)):
            trial.source, trial.reference = source, expect(results_of(folder, trial.notes))
        trial.files = [read_event_file(file) for file in (files if path == folder else [path])]
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
    if trial.source == "progress.csv":
        trial.notes.append(
            "Compared with progress.csv, which is weaker evidence: it keeps only the first "
            "result's columns, and its numbers may be rounded."
        )
    elif not trial.source and trial.files:
        trial.notes.append("There are no results to compare with, so only the files were checked.")
    return trial
