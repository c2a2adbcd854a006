"""Finds the trials under a folder, and reads all that one of them holds."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from rlconform.core.errors import InputError
from rlconform.questions.events import failure
from rlconform.questions.events.blocks import UnknownOrigin
from rlconform.questions.events.checks import TUNE_PREFIX
from rlconform.questions.events.data import TUNE_PARAMETERS, Reference, Trial, Writer
from rlconform.questions.events.records import starts_with_a_record
from rlconform.questions.events.reference import SOURCES, read_reference, sources_in
from rlconform.questions.events.result_log import is_other_json
from rlconform.questions.events.scalars import read_event_file
from rlconform.questions.events.sidecars import is_sidecar

#: What a results file holds, or why it cannot be read, and the notes on it.
Reading = tuple[Reference | InputError, list[str]]
#: `map`, or that of a pool of processes.
Mapper = Callable[[Callable[[Path], Reading], list[Path]], Iterator[Reading]]


def _is_event_file(path: Path) -> bool:
    """TensorBoard reads any name with `tfevents`, but finds nothing in a sidecar file."""
    return "tfevents" in path.name and not is_sidecar(path)


def _is_misnamed(path: Path) -> bool:
    if "tfevents" in path.name or not (os.access(path, os.R_OK) and path.is_file()):
        return False
    with path.open("rb") as file:
        start = file.read(40)
    return b"brain.Event:" in start and starts_with_a_record(start)


def event_files(path: Path) -> list[Path]:
    """In the order in which TensorBoard reads them."""
    if not path.is_dir():
        return [path]
    return sorted(file for file in path.iterdir() if _is_event_file(file) and file.is_file())


def _marks_a_trial(path: Path) -> bool:
    if path.name == "progress.json":  # a common name
        return path.is_file() and bool(path.stat().st_size) and not is_other_json(path)
    if path.name == failure.NAME:
        return failure.read_failure(path.parent) is not None
    if path.name in (*SOURCES, TUNE_PARAMETERS) or _is_event_file(path):
        return True
    return "event" in path.name.lower() and _is_misnamed(path)


def _folders_with(root: Path, wanted: Callable[[Path], bool]) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}")

    visited = set()
    for folder, subfolders, names in os.walk(root, onerror=fail, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders.sort()
        if any(wanted(Path(folder, name)) for name in names):
            yield Path(folder)


def find_trials(path: Path) -> list[Path]:
    """Folders, or the one event file that `path` is. Links are followed, each folder once."""
    if path.is_file():
        if path.name in SOURCES:
            return [path.parent]
        if "tfevents" not in path.name:
            raise InputError(
                f"{path} is not an event file: TensorBoard wants 'tfevents' in the name"
            )
        if is_sidecar(path):
            raise InputError(f"{path} is not an event file: it is only named after one")
        return [path]
    found = list(_folders_with(path, _marks_a_trial)) or list(_folders_with(path, _is_misnamed))
    if not found:
        raise InputError(
            f"{path} holds no event file, result.json or progress.csv. If it is the log folder of "
            "algo.train(): recent RLlib writes nothing there, so train through Tune."
        )
    return found


def with_runs_below(paths: Sequence[Path]) -> set[Path]:
    return {parent for path in paths for parent in path.parents}


def _read_source(source: Path) -> Reading:
    notes: list[str] = []
    try:
        return read_reference(source, notes), notes
    except InputError as error:
        return error, notes


def _add_results(trial: Trial, folder: Path, readings: dict[Path, Reading]) -> None:
    is_tune = (folder / TUNE_PARAMETERS).exists() and (folder / "params.pkl").exists()
    is_tune = is_tune or any(tag.startswith(TUNE_PREFIX) for tag in trial.tags)
    for source, (reference, notes) in readings.items():
        if isinstance(reference, InputError):
            error = reference
            is_foreign = isinstance(error, UnknownOrigin)
            could_be_tunes = is_tune and source.name != "progress.json"
            if trial.reference or (is_foreign and trial.files and not could_be_tunes):
                trial.notes.append(f"{source.name} was not compared: {error}.")
                continue
            trial.error = f"{folder}{os.sep}{error}" if is_foreign else str(error)
            return
        if trial.reference is None:
            trial.reference = reference
            trial.notes += notes
        elif reference.writer is trial.reference.writer:
            trial.second_reference = reference
    empty = [name for name in SOURCES if folder / name not in readings and (folder / name).exists()]
    if empty and trial.scalars:
        if is_tune and not trial.reference:
            trial.error = f"{folder / empty[0]} is empty, but should hold the results"
        else:
            trial.notes.append(f"{empty[0]} is empty, and was not compared.")


def _notes(trial: Trial) -> Iterator[str]:
    reference, second = trial.reference, trial.second_reference
    if reference and reference.source == "progress.csv" and reference.writer is Writer.TUNE:
        yield (
            "Compared with progress.csv, which is weaker evidence: it keeps only the first "
            "result's columns, and its numbers may be rounded."
        )
    if trial.files and not (reference or trial.error):
        yield "There are no results to compare with, so only the files were checked."
    if reference and second and set(reference.steps) - set(second.steps):
        yield f"{second.source} and {reference.source} disagree: the first lacks some results."
    if trial.failure and trial.failure.recovered:
        yield f"The trial failed and was restored. The error was {trial.failure.last_line}"


def read_trial(path: Path, *, has_runs_below: bool = False, mapper: Mapper = map) -> Trial:
    """A single event file is compared with its folder's results only if it is the only one."""
    folder = path if path.is_dir() else path.parent
    trial = Trial(path, has_runs_below=has_runs_below)
    try:
        is_whole_trial = path == folder or event_files(folder) == [path]
        sources = sources_in(folder) if is_whole_trial else []
        readings = mapper(_read_source, sources)  # a pool reads these beside the event files
        trial.files = [read_event_file(file) for file in event_files(path)]
        if is_whole_trial:
            _add_results(trial, folder, dict(zip(sources, readings, strict=True)))
            trial.failure = failure.read_failure(folder, trial.reference)
        if path == folder:
            entries = sorted(folder.iterdir())
            trial.is_empty_folder = not entries
            trial.misnamed = [entry.name for entry in entries if _is_misnamed(entry)]
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
    trial.notes += _notes(trial)
    return trial
