"""Did every metric reach TensorBoard?"""

import difflib
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from rlconform.core.text import several
from rlconform.core.verdict import Judgement, Verdict
from rlconform.questions.events import curves as event_curves
from rlconform.questions.events import result_checks
from rlconform.questions.events.data import REBUILD, EventFile, Finding, Points, Remark, Trial

TUNE_PREFIX = "ray/tune/"
_USE_TUNE = "Train through Tune, with its loggers on."
_WRITE_EVENTS = "Give a SummaryWriter this folder, and close it. With RLlib, train through Tune."
_SAMPLED_NOTE = (
    f"TensorBoard shows a sample of {event_curves.SAMPLES:,} points of a longer curve. To see "
    "them all, run it with --samples_per_plugin scalars=0."
)
#: Findings that say that the logger lost something. The others are about what it was given.
_LOSSES = {
    *("no-event-file", "truncated", "corrupt", "step-went-back"),
    *("missing-tag", "missing-step", "wrong-value"),
}
#: Findings that may only mean that the writer has not caught up yet.
MAY_BE_LAG = {"truncated", "no-scalars", "missing-tag", "missing-step", "results-disagree"}
#: How many results a running trial's event file may lack: a few always, and more if Tune's clock
#: shows that they came within the time that a writer may take to flush.
_FEW_RESULTS, _MOST_RESULTS, _FLUSH_SECONDS = 5, 100, 120


class State(StrEnum):
    INCOMPLETE = "incomplete"
    UNREADABLE = "unreadable"
    UNDECIDED = "undecided"
    RUNNING = "running"
    INTACT = "intact"
    COMPLETE = "complete"


@dataclass
class Assessment:
    state: State
    findings: list[Finding]
    notes: list[str] = field(default_factory=list)
    #: What TensorBoard draws, before it samples long curves.
    curves: dict[str, Points] = field(default_factory=dict)


def assess(trial: Trial) -> Assessment:
    loaded = event_curves.loaded_points(trial.files)
    curves = {tag: event_curves.drawn(points) for tag, points in loaded.items()}
    seen = [*_run_findings(trial), *_file_findings(trial, loaded, curves)]
    findings = [item for item in seen if isinstance(item, Finding)]
    if trial.files and not findings and not any(map(_has_a_number, curves.values())):
        findings += _nothing_to_show(trial)
    notes = [*trial.notes, *_as_notes([item for item in seen if isinstance(item, Remark)])]
    if any(len(curve.steps) > event_curves.SAMPLES for curve in curves.values()):
        notes.append(_SAMPLED_NOTE)
    if reference := trial.reference:
        ends = (curves[tag].steps[-1] for tag in curves.keys() & reference.series.keys())
        if max(ends, default=-math.inf) > max(reference.steps, default=math.inf):
            notes.append(f"The curves go on past the end of {reference.source}, unchecked.")

    is_undecided = False
    if trial.writing or trial.reported_lately:
        pending_from, lag = _lag(trial)
        pending = [finding for finding in findings if _may_be_lag(trial, finding, pending_from)]
        findings = [f for f in findings if not _may_be_lag(trial, f, pending_from)]
        is_undecided = bool(pending) and not (trial.writing and curves and lag <= _MOST_RESULTS)
        if is_undecided:
            notes.append(
                "The event file is behind, and the run may still be going. Ask again in 2 minutes."
            )
        elif trial.writing:
            last = f"last {lag} results" if pending and lag > _FEW_RESULTS else "last records"
            notes.append(f"The run is still writing, so its {last} were not asked for.")
    return Assessment(_state(trial, findings, is_undecided), findings, notes, curves)


def find_faults(trial: Trial) -> list[Finding]:
    return assess(trial).findings


def _state(trial: Trial, findings: list[Finding], is_undecided: bool) -> State:
    if findings:
        return State.INCOMPLETE
    if trial.error:
        return State.UNREADABLE
    if is_undecided:
        return State.UNDECIDED
    if trial.writing:
        return State.RUNNING
    series = trial.reference.series.values() if trial.reference else ()
    compared = any(value == value for expected in series for value in expected.values)
    return State.COMPLETE if compared else State.INTACT


def _has_a_number(curve: Points) -> bool:
    return any(map(math.isfinite, curve.values))


def _as_notes(remarks: Sequence[Remark]) -> list[str]:
    tags: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for remark in remarks:
        tags[remark.text][remark.tag] = None
    return [f"{text}: {', '.join(named)}" for text, named in tags.items()]


def _run_findings(trial: Trial) -> Iterator[Finding]:
    if trial.failure and trial.died:
        if trial.results:
            when = f" after {several(trial.results, 'result')}"
        else:
            when = "" if trial.scalars else " in set-up or its first iteration, before any result"
        message = f"The trial died{when}, but should have finished: {trial.failure.last_line}"
        yield Finding("trial-died", message, "Read the traceback in error.txt.", file="error.txt")
    for name in trial.misnamed:
        message = f"{name} holds events, but its name should contain 'tfevents' for TensorBoard."
        yield Finding("misnamed", message, "Rename it to events.out.tfevents.NUMBER.", file=name)
    if not (trial.files or trial.misnamed or trial.error or (trial.died and not trial.reference)):
        what = "no event file and nothing else" if trial.is_empty_folder else "no event file"
        yield Finding("no-event-file", f"The log folder has {what}, but should have one.")


def _file_findings(
    trial: Trial, loaded: dict[str, Points], curves: dict[str, Points]
) -> Iterator[Finding | Remark]:
    unchanged = {tag for tag, points in loaded.items() if curves[tag] is points}
    for file in trial.files:
        yield from _damage_findings(file)
        # Only a tag that loses points can have a step that goes back.
        if file.damage or not unchanged.issuperset(file.series):
            yield from event_curves.steps_that_go_back(file)
    yield from event_curves.unshown_tags(trial.files)
    reported: dict[str, Points] = {}
    if (reference := trial.reference) and trial.files:
        yield from result_checks.against_results(trial, reference, curves)
        yield from result_checks.non_numbers(reference)
        # Tune logs no NaN, so only the results show it.
        reported = {
            tag: event_curves.drawn(expected)
            for tag, expected in reference.series.items()
            if not math.isfinite(sum(expected.values))
        }
    if reference and trial.second_reference:
        yield from result_checks.between_results(reference, trial.second_reference)
    for tag, points in loaded.items():
        if tag not in unchanged:
            yield from event_curves.replaced_points(trial, tag, points)
    for tag, points in (curves | reported).items():
        yield from event_curves.non_finite(trial, tag, points)
    named = reference.series.keys() | reference.non_numbers.keys() if reference else set()
    others = {tag for file in trial.files for tag in file.other_tags} - set(trial.tags) - named
    for tag in sorted(tag for tag in others if not tag.startswith("_hparams_/")):
        yield Remark("No curve for a histogram, an image or text; add_scalar gives one", tag)


def _damage_findings(file: EventFile) -> Iterator[Finding]:
    name = file.path.name
    if not file.records and not file.damage:
        message = f"{name} is empty, but should hold at least its version record."
        yield Finding("truncated", message, file=name, offset=0)
    for damage in file.damage:
        offset = damage.offset
        if damage.kind == "truncated":
            problem = f"ends inside the record at byte {offset}, but should be whole"
        elif damage.kind == "bad-clock":
            problem = (
                f"has NaN as the time of the record at byte {offset}, but should have a number"
            )
        else:
            problem = f"has {damage.length} damaged bytes from byte {offset}"
            problem += ", but every checksum should hold"
        message = f"{name} {problem}."
        if damage is file.damage[0] and (hidden := file.scalars(after=offset)):
            message += f" TensorBoard stops there, and will not show {hidden:,} later scalars"
            message += (
                ", if it is run with --load_fast=false. Its default loader skips checksums, and "
                "may show a wrong point instead."
                if damage.parses
                else "."
            )
        kind = "truncated" if damage.kind == "truncated" else "corrupt"
        yield Finding(kind, message, file=name, offset=offset)


def _nothing_to_show(trial: Trial) -> Iterator[Finding]:
    if trial.has_runs_below and not trial.reference and not trial.scalars:
        return
    shows, fix = "no curve", "Log a number with add_scalar, and then flush or close the writer."
    if trial.scalars:
        cause, fix = "every value is NaN or infinite", "Check how the values are computed."
    elif any(file.other_tags for file in trial.files):
        cause = "the event files hold only histograms, images or text"
    else:
        shows = "nothing"
        cause = (
            "the event files hold no scalars. The run ended before it logged one, or its writer "
            "was never flushed"
        )
    message = f"TensorBoard will show {shows}, but should show a curve: {cause}."
    yield Finding("no-scalars", message, fix)


def _lag(trial: Trial) -> tuple[float, int]:
    """For a running trial: the step from which points may not be flushed yet, and the number of
    results from that step on. The step is infinite if no missing point can be explained so."""
    if not (reference := trial.reference):
        return math.inf, 0
    newest = next((file for file in reversed(trial.files) if file.series), None)
    pending_from = (
        max(series.steps[-1] for series in newest.series.values()) if newest else -math.inf
    )
    steps = reference.steps
    restart = max((i for i in range(1, len(steps)) if steps[i] < steps[i - 1]), default=0)
    if restart and newest and newest is not trial.files[-1]:  # its new file is still empty
        pending_from = min(pending_from, steps[restart])
    lag = len(
        list(itertools.takewhile(lambda step: step >= pending_from, reversed(steps[restart:])))
    )
    if lag <= _FEW_RESULTS or reference.times[-1] - reference.times[-lag] <= _FLUSH_SECONDS:
        return pending_from, lag
    return math.inf, lag


def _may_be_lag(trial: Trial, finding: Finding, pending_from: float) -> bool:
    """Whether the finding may go away once a running trial's writer has flushed."""
    if finding.kind == "truncated":
        unfinished = [file for file in trial.files if file.writing] or trial.files[-1:]
        return any(file.path.name == finding.file for file in unfinished)
    if finding.kind == "no-scalars":
        return not trial.scalars
    return finding.kind in MAY_BE_LAG and finding.step is not None and finding.step >= pending_from


def missing_expected(expected: str, tags: Sequence[str]) -> Finding | None:
    """`tags` are those that have a curve. Tune's prefix may be left out of `expected`."""
    if expected in tags or TUNE_PREFIX + expected in tags:
        return None
    names = [tag if TUNE_PREFIX in expected else tag.removeprefix(TUNE_PREFIX) for tag in tags]
    close = [name for name in names if name.endswith(f"/{expected}")]
    close = close or difflib.get_close_matches(expected, names, n=1)
    fix = f"Did you mean {close[0]}?" if close else "Log a finite number under that tag."
    message = f"{expected} has no curve, but should: --expect names it."
    return Finding("missing-expected", message, fix, expected)


def _failed(name: str, findings: list[Finding], fix: str, tags: list[str]) -> Judgement:
    """`fix` replaces the advice to rebuild, in a trial that has no results to rebuild from."""
    first = findings[0]
    return Judgement(
        Verdict.FAIL,
        f"{first.kind}: {name}: {first.message}",
        fix=fix if fix and first.fix == REBUILD else first.fix,
        details={f"{len(findings) - 1} more": "\n".join(f.message for f in findings[1:4])},
        observed={"tags": tags},
        code=first.kind,
        evidence=first.tag or "",
    ).beside([_failed(name, [other], fix, tags) for other in findings[1:]])


def _unreadable(name: str, trial: Trial) -> Judgement:
    message = f"unreadable: {name} has results that cannot be read, but should not: {trial.error}"
    return Judgement(Verdict.FAIL, message, observed={"tags": trial.tags}, code="unreadable")


def check_trials(name: str, trials: Sequence[Trial]) -> Judgement:
    """Passes if no trial has a finding, and at least one scalar was logged."""
    tags = sorted({tag for trial in trials for tag in trial.tags})
    for trial in trials:
        if findings := find_faults(trial):
            return _failed(name, findings, "" if trial.reference else _WRITE_EVENTS, tags)
        if trial.error:
            return _unreadable(name, trial)
    if not (scalars := sum(trial.scalars for trial in trials)):
        message = f"{name} has no scalar in its event files, but should log at least one."
        return Judgement(Verdict.FAIL, message, fix=_WRITE_EVENTS, code="no-scalars")
    message = f"{name} logged {scalars} scalars under {len(tags)} tags."
    return Judgement(Verdict.PASS, message, observed={"tags": tags})


def check_logs(name: str, trial: Trial, *, results: int, wanted: Sequence[str]) -> Judgement:
    """The trial must have `results` results, and a tag that starts with each of `wanted`.

    The question is whether the logger kept the numbers that it was given. A metric that is NaN or
    no number is named in the details, and does not fail the case.
    """
    findings, failures = find_faults(trial), []
    if losses := [finding for finding in findings if finding.kind in _LOSSES]:
        failed = _failed(name, losses, "" if trial.reference else _USE_TUNE, trial.tags)
        if trial.is_empty_folder:
            return replace(failed, code=f"{failed.code}:empty-folder")
        failures.append(failed)
        wanted = wanted if trial.files else ()  # with no file, every metric is missing
    failures += [_unreadable(name, trial)] if trial.error else _gaps(name, trial, results, wanted)
    if failures:
        return failures[0].beside(failures)
    message = f"{name} logged {trial.scalars} scalars under {len(trial.tags)} tags."
    details = {"not judged": "\n".join(f.message for f in findings)} if findings else {}
    return Judgement(Verdict.PASS, message, details=details, observed={"tags": trial.tags})


def _gaps(name: str, trial: Trial, results: int, wanted: Sequence[str]) -> list[Judgement]:
    """What the training should have reported, and did not."""
    gaps = []
    if trial.results != results:
        source = trial.reference.source if trial.reference else "result.json"
        problem = f"{trial.results} results in {source}, but should have {results}"
        gaps.append(("results-missing", "", problem))
    for start in wanted:
        if not any(tag.startswith(start) for tag in trial.tags):
            gaps.append(("not-reported", start, f"no metric under {start}, but should report one"))
    observed = {"tags": trial.tags}
    return [
        Judgement(
            Verdict.FAIL, f"{name} has {problem}.", observed=observed, code=code, evidence=tag
        )
        for code, tag, problem in gaps
    ]


def check_number_type(
    kind: str, trial: Trial, tag: str, values: Sequence[float], logger: str = "Tune"
) -> Judgement:
    """A metric that was reported as `kind` must be drawn, with `values` on steps 1, 2 and so on."""
    assessment = assess(trial)
    curve = assessment.curves.get(tag, Points())
    found = list(zip(curve.steps, curve.values, strict=True))
    if found == (wanted := list(enumerate(values, 1))):
        return Judgement(
            Verdict.PASS, f"{logger} draws a {kind} as a curve of {len(found)} points."
        )
    shown = f"the points {found}" if found else "no curve"
    about = [finding for finding in assessment.findings if finding.tag in (tag, None)]
    return Judgement(
        Verdict.FAIL,
        f"A {kind} that is reported to {logger} gets {shown}, but should get the points {wanted}.",
        cause=f"{about[0].kind}: {about[0].message}" if about else "",
        fix=about[0].fix if about else "",
        code=f"{'wrong' if found else 'no'}-curve:{about[0].kind if about else 'unexplained'}",
    )
