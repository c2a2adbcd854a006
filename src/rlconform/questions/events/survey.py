"""Reads and assesses many trials, on several cores where that pays, and keeps a report of each."""

import contextlib
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rlconform.core.errors import InputError
from rlconform.questions.events.absence import Reason
from rlconform.questions.events.activity import Activity, reported_lately
from rlconform.questions.events.checks import MAY_BE_LAG, State, assess, missing_expected
from rlconform.questions.events.data import Finding, Points, Writer
from rlconform.questions.events.trial import Mapper, event_files, read_trial, with_runs_below

OUTLINE_POINTS = 24
#: Below this many bytes of event files, starting processes costs more than it saves.
PARALLEL_BYTES = 4_000_000
_MOST_WORKERS = 8


@dataclass(frozen=True)
class Curve:
    tag: str
    points: int
    first_step: int
    last_step: int
    last_value: float
    #: The means of equal stretches of the curve. NaN for a stretch with no finite value.
    outline: list[float]


@dataclass
class Report:
    path: Path
    state: State
    scalars: int = 0
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: str | None = None
    #: The results file that the event files were compared with, and the library that wrote it.
    source: str | None = None
    writer: Writer | None = None
    curves: list[Curve] = field(default_factory=list)
    #: Why it has no event file.
    causes: list[Reason] = field(default_factory=list)

    @property
    def drawn_tags(self) -> list[str]:
        return [curve.tag for curve in self.curves if any(map(math.isfinite, curve.outline))]


def _mean(values: Sequence[float]) -> float:
    if math.isfinite(total := sum(values)):
        return total / len(values)
    finite = list(filter(math.isfinite, values))
    return sum(finite) / len(finite) if finite else math.nan


def _curve(tag: str, points: Points) -> Curve:
    count = len(points.steps)
    parts = min(count, OUTLINE_POINTS)
    outline = [
        _mean(points.values[count * part // parts : count * (part + 1) // parts])
        for part in range(parts)
    ]
    return Curve(tag, count, points.steps[0], points.steps[-1], points.values[-1], outline)


@dataclass
class _Surveyor:
    activity: Activity
    parents: set[Path]

    def report(self, path: Path, mapper: Mapper = map) -> Report:
        try:
            trial = read_trial(path, has_runs_below=path in self.parents, mapper=mapper)
            found = assess(trial)
            lately = reported_lately(trial)
            if lately or any(finding.kind in MAY_BE_LAG for finding in found.findings):
                trial.reported_lately = lately
                for file in trial.files:
                    file.writing = self.activity.is_being_written(file, trial.writer)
                found = assess(trial) if lately or trial.writing else found
        except (InputError, OSError) as error:
            return Report(path, State.UNREADABLE, error=str(error))
        return Report(
            path,
            found.state,
            trial.scalars,
            found.findings,
            found.notes,
            trial.error,
            trial.reference.source if trial.reference else None,
            trial.writer,
            [_curve(tag, points) for tag, points in found.curves.items()],
        )


#: A worker process keeps one surveyor, so that it lists the open files only once.
_surveyors: list[_Surveyor] = []


def _start_worker(surveyor: _Surveyor) -> None:
    _surveyors.append(surveyor)


def _report_in_worker(path: Path) -> Report:
    return _surveyors[-1].report(path)


def survey(paths: Sequence[Path], *, parallel_bytes: int = PARALLEL_BYTES) -> list[Report]:
    files = []
    for path in paths:
        with contextlib.suppress(OSError):  # reading the trial reports it
            files += event_files(path)
    surveyor = _Surveyor(Activity(files), with_runs_below(paths))
    workers = min(os.cpu_count() or 1, _MOST_WORKERS)
    if workers == 1 or sum(surveyor.activity.sizes.values()) < parallel_bytes:
        return [surveyor.report(path) for path in paths]

    from concurrent.futures import ProcessPoolExecutor  # slow to import

    workers = min(workers, len(paths) + 1)
    pool = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(surveyor,))
    try:
        if len(paths) == 1:
            return [surveyor.report(paths[0], pool.map)]
        return list(pool.map(_report_in_worker, paths, chunksize=1 + len(paths) // (16 * workers)))
    finally:
        pool.shutdown(cancel_futures=True)


def require_tags(reports: Sequence[Report], expected: Sequence[str]) -> None:
    """Adds a finding to each run that lacks a curve for one of `expected`.

    `add_scalars` and `add_hparams` make subfolders that belong to the run above them, and
    `add_scalars` may leave that one empty.
    """
    by_path = {report.path: report for report in reports}
    parents = with_runs_below(list(by_path))
    for report in reports:
        above = None if report.source else by_path.get(report.path.parent)
        if report.path in parents and not report.scalars:
            continue
        if not report.scalars and report.state in (State.UNREADABLE, State.UNDECIDED):
            continue
        tags = report.drawn_tags + (above.drawn_tags if above else [])
        for tag in dict.fromkeys(expected):
            if finding := missing_expected(tag, tags):
                report.findings.append(finding)
                report.state = State.INCOMPLETE
