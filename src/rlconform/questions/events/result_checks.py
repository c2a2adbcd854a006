"""Compares a trial's event files with its results, and its two results files with each other."""

import math
import operator
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from rlconform.questions.events.curves import surviving
from rlconform.questions.events.data import (
    REBUILD,
    EventFile,
    Expected,
    Finding,
    Points,
    Reference,
    Remark,
    Trial,
    Writer,
)

_FLOAT32_SPACING = 2**-23
_NUMBER_FIX = "Report a Python number: value.item(), or float(value)."
#: Why a writer leaves out a number that its results have, and what to do.
_LEFT_OUT = {
    Writer.TUNE: (
        "Tune drops float16, and every NumPy type but float32, float64, int32 and int64.",
        f"{_NUMBER_FIX} {REBUILD}",
    ),
    Writer.SB3: (
        'Stable-Baselines3 leaves out what is recorded with exclude="tensorboard".',
        f"Record it without exclude. {REBUILD}",
    ),
}


class _Wanted(NamedTuple):
    step: int
    value: float
    #: How far the true value may lie from one that a table has rounded.
    tolerance: float

    def matches(self, value: float) -> bool:
        limit = self.tolerance and self.tolerance + abs(self.value) * _FLOAT32_SPACING
        return value == self.value or abs(value - self.value) <= limit


def _tolerance(spelling: str) -> float:
    """Half a unit of the last digit that the table gives."""
    exponent = Decimal(spelling).as_tuple().exponent
    return 0.5 * 10.0 ** min(exponent, 30) if isinstance(exponent, int) else 0.0


def _wanted(expected: Expected) -> list[_Wanted]:
    """Tune does not log NaN, so no NaN is asked for."""
    spellings = " ".join(expected.spellings).split() or [""] * len(expected.steps)
    return [
        _Wanted(step, value, _tolerance(spelling) if spelling and math.isfinite(value) else 0.0)
        for step, value, spelling in zip(expected.steps, expected.values, spellings, strict=True)
        if value == value
    ]


def _is_same(one: Points, other: Points) -> bool:
    return one.steps == other.steps and one.values.tobytes() == other.values.tobytes()


def _and_more(steps: Sequence[object]) -> str:
    return f" (and {len(steps) - 1} more)" if len(steps) > 1 else ""


def against_results(
    trial: Trial, reference: Reference, curves: dict[str, Points]
) -> Iterator[Finding]:
    """`curves` are those that TensorBoard draws."""
    ends = (series.steps[-1] for file in trial.files for series in file.series.values())
    is_undamaged = not any(file.damage for file in trial.files)
    logged_until = max(ends, default=-math.inf) if is_undamaged else -math.inf
    for tag, expected in reference.series.items():
        holders = [file for file in trial.files if tag in file.series]
        if len(holders) == 1 and _is_same(holders[0].series[tag], expected):
            continue
        wanted = _wanted(expected)
        if holders:
            findings = list(_unmatched(tag, wanted, holders))
            parts = [file.series[tag].steps for file in holders]
            goes_back = any(any(map(operator.gt, steps, steps[1:])) for steps in parts)
            if is_undamaged and tag in curves and not (findings or goes_back):
                findings += _hidden_points(tag, wanted, curves[tag], reference.source, len(holders))
            if len(holders) == 1 and len(wanted) < len(expected.steps):
                findings += _numbers_for_nan(tag, expected, wanted, holders[0])
            yield from findings
        elif wanted:
            step = wanted[0].step
            yield _missing_tag(trial, reference, tag, step, writer_skipped_it=step <= logged_until)
    for tag in sorted(reference.stepless_tags - reference.series.keys() - set(trial.tags)):
        yield _missing_tag(trial, reference, tag, None, writer_skipped_it=is_undamaged)


def _missing_tag(
    trial: Trial, reference: Reference, tag: str, step: int | None, *, writer_skipped_it: bool
) -> Finding:
    if any(tag in file.other_tags for file in trial.files):
        message = (
            f"{tag} is a histogram, but should be a curve: {reference.writer.value} logs an array "
            "that way even if it holds one number, as a 0-d array does."
        )
        return Finding("not-a-scalar", message, _NUMBER_FIX, tag, step)
    message = f"{tag} is in {reference.source} but in no event file, and should be in both."
    if not writer_skipped_it:
        return Finding("missing-tag", message, tag=tag, step=step)
    cause, fix = _LEFT_OUT[reference.writer]
    return Finding("missing-tag", f"{message} {cause}", fix, tag, step)


def _unmatched(tag: str, wanted: list[_Wanted], holders: list[EventFile]) -> Iterator[Finding]:
    logged: defaultdict[int, list[tuple[float, str, int]]] = defaultdict(list)
    for file in holders:
        series, name = file.series[tag], file.path.name
        for step, value, offset in zip(series.steps, series.values, series.offsets, strict=True):
            logged[step].append((value, name, offset))
    unmatched = []
    for point in wanted:
        if same := next((p for p in logged[point.step] if point.matches(p[0])), None):
            logged[point.step].remove(same)
        else:
            unmatched.append(point)

    if missing := [point.step for point in unmatched if not logged[point.step]]:
        message = f"{tag} has no point at step {missing[0]}{_and_more(missing)}, but should."
        yield Finding("missing-step", message, tag=tag, step=missing[0])
    if wrong := [point for point in unmatched if logged[point.step]]:
        step, value, _ = wrong[0]
        found, name, offset = logged[step][0]
        message = (
            f"{tag} is {found:.9g} at step {step}{_and_more(wrong)}, but should be {value:.9g}."
        )
        yield Finding("wrong-value", message, tag=tag, step=step, file=name, offset=offset)


def _numbers_for_nan(
    tag: str, expected: Expected, wanted: list[_Wanted], file: EventFile
) -> Iterator[Finding]:
    only_nan = set(expected.steps) - {point.step for point in wanted}
    series = file.series[tag]
    for step, value, offset in zip(series.steps, series.values, series.offsets, strict=True):
        if step in only_nan and value == value:
            message = f"{tag} is {value:.9g} at step {step}, but should be NaN or absent."
            yield Finding("wrong-value", message, REBUILD, tag, step, file.path.name, offset)
            return


def _hidden_points(
    tag: str, wanted: list[_Wanted], curve: Points, source: str, files: int
) -> Iterator[Finding]:
    """Finds points that are in an event file, but that TensorBoard replaces with others."""
    shown = dict(zip(curve.steps, curve.values, strict=True))
    final = (wanted[index] for index in surviving([point.step for point in wanted]))
    if lost := [point for point in final if not point.matches(shown.get(point.step, math.nan))]:
        step, value, _ = lost[0]
        found = f"{shown[step]:.9g}" if step in shown else "nothing"
        message = (
            f"{tag} shows {found} at step {step}{_and_more(lost)}, but should show {value:.9g}, as "
            f"in {source}. "
        )
        if files > 1:
            kind = "files-disagree"
            cause = "Of two event files, the one whose name sorts last wins."
        else:
            kind, cause = "wrong-value", "A second point on that step replaces the first."
        yield Finding(kind, message + cause, tag=tag, step=step)


def non_numbers(reference: Reference) -> Iterator[Finding | Remark]:
    writer = reference.writer.value
    for tag, value in reference.non_numbers.items():
        if value.kind == "tensor":
            does = "drops tensors" if reference.writer is Writer.TUNE else "makes them histograms"
            loss = "never reaches TensorBoard as a curve"
            loss = f"has no point at step {value.step}" if tag in reference.series else loss
            message = f"{tag} {loss}, but should: it is {value.text}, and {writer} {does}."
            yield Finding("not-a-scalar", message, _NUMBER_FIX, tag, value.step)
        elif value.kind == "list":
            text = "No curve for a list or an array, at best a histogram; report its mean too"
            yield Remark(text, tag)
        else:
            yield Remark("No curve for a number that is reported as text; use float(value)", tag)


def between_results(first: Reference, second: Reference) -> Iterator[Finding]:
    """`second` is the table, which may be rounded and may lack columns."""
    fix = f"Find out which was edited or cut. The event files were compared with {first.source}."
    both = f"{second.source} and {first.source} disagree, but should hold the same results"
    if extra := sorted(set(second.steps) - set(first.steps)):
        message = f"{both}: only {second.source} has step {extra[0]}{_and_more(extra)}."
        yield Finding("results-disagree", message, fix, step=extra[0], file=second.source)
    differences = []
    for tag, table in second.series.items():
        if (log := first.series.get(tag)) is None or _is_same(log, table):
            continue
        values = defaultdict(list)  # a restored trial reports some steps twice
        for step, value in zip(log.steps, log.values, strict=True):
            values[step].append(value)
        differences += [
            (point.step, tag, point.value, values[point.step][-1])
            for point in _wanted(table)
            if point.step in values and not any(map(point.matches, values[point.step]))
        ]
    if differences:
        step, tag, one, other = min(differences)
        message = (
            f"{both}: at step {step}, {tag} is {one:.9g} in the first and {other:.9g} in the "
            f"second{_and_more(differences)}."
        )
        yield Finding("results-disagree", message, fix, tag, step, second.source)
