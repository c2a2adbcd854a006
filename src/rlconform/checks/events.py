"""Did every metric reach TensorBoard?"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rlconform.core.verdict import Judgement, Verdict

if TYPE_CHECKING:  # the readers need protobuf, which a machine that runs only torch cases may lack
    from rlconform.events.reference import Expected
    from rlconform.events.scalars import EventFile
    from rlconform.events.trial import Trial

_REBUILD = "Write the curves again from the results: rlconform events PATH --rebuild OUT"
_USE_TUNE = "Train through Tune, with its loggers on."
_WRITE_EVENTS = "Give a SummaryWriter this folder, and close it. With RLlib, train through Tune."
_FLOAT32_SPACING = 2**-23


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str
    fix: str = _REBUILD
    tag: str | None = None
    step: int | None = None
    file: str | None = None
    offset: int | None = None


def find_faults(trial: "Trial") -> list[Finding]:
    if not trial.files:
        what = "no event file" if any(trial.path.iterdir()) else "no event file and nothing else"
        return [Finding("no-event-file", f"The log folder has {what}, but should have one.")]
    findings = [finding for file in trial.files for finding in _in_file(file)]
    for tag, expected in trial.reference.series.items() if trial.reference else ():
        findings += _against_reference(trial, tag, expected)
    if trial.writing:
        steps = (series.steps[-1] for series in trial.files[-1].series.values())
        latest = max(steps, default=-1)
        findings = [finding for finding in findings if not _may_yet_come(finding, latest)]
    return findings


def _may_yet_come(finding: Finding, latest_step: int) -> bool:
    missing = finding.kind in ("missing-tag", "missing-step")
    return finding.kind == "truncated" or (missing and (finding.step or 0) >= latest_step)


def _in_file(file: "EventFile") -> Iterator[Finding]:
    name = file.path.name
    if not file.records and not file.damage:
        message = f"{name} is empty, but should hold at least its version record."
        yield Finding("truncated", message, file=name, offset=0)
    for damage in file.damage:
        if damage.kind == "truncated":
            message = f"{name} ends inside the record at byte {damage.offset}, but should be whole."
        else:
            message = (
                f"{name} has {damage.length} damaged bytes from byte {damage.offset}, but every "
                "checksum should hold."
            )
        if damage is file.damage[0] and (hidden := file.scalars(after=damage.offset)):
            message += f" TensorBoard stops there, and will not show {hidden:,} later scalars."
        yield Finding(damage.kind, message, file=name, offset=damage.offset)
    # A later file may start at an earlier step: that is a trial resumed from a checkpoint.
    for tag, series in file.series.items():
        steps = series.steps.tolist()
        if steps != sorted(steps):
            at = next(i for i in range(1, len(steps)) if steps[i] < steps[i - 1])
            yield Finding(
                "step-went-back",
                f"{tag} goes from step {steps[at - 1]} back to {steps[at]}, but steps should "
                "never go back.",
                "Log with a counter that only grows, and give each run a folder of its own.",
                tag,
                steps[at],
                name,
                series.offsets[at],
            )


def _against_reference(trial: "Trial", tag: str, expected: "Expected") -> Iterator[Finding]:
    holders = [file for file in trial.files if tag in file.series]
    if not holders:
        if not any(tag in file.other_tags for file in trial.files):  # a 0-d array is a histogram
            message = f"{tag} is in {trial.source} but in no event file, and should be in both."
            yield Finding("missing-tag", message, tag=tag, step=expected.steps[0])
        return
    first = holders[0].series[tag]
    if (first.steps, first.values) == (expected.steps, expected.values):
        return

    logged: defaultdict[int, list[tuple[float, str, int]]] = defaultdict(list)
    for file in holders:
        series = file.series[tag]
        for step, value, offset in zip(series.steps, series.values, series.offsets, strict=True):
            logged[step].append((value, file.path.name, offset))
    unmatched = []
    for step, value, slack in zip(expected.steps, expected.values, expected.slack, strict=True):
        reach = slack and slack + abs(value) * _FLOAT32_SPACING
        same = (p for p in logged[step] if p[0] == value or abs(p[0] - value) <= reach)
        if point := next(same, None):
            logged[step].remove(point)
        else:
            unmatched.append((step, value))

    if missing := [step for step, _ in unmatched if not logged[step]]:
        message = f"{tag} has no point at step {missing[0]}{_and_more(missing)}, but should."
        yield Finding("missing-step", message, tag=tag, step=missing[0])
    if wrong := [(step, value) for step, value in unmatched if logged[step]]:
        step, value = wrong[0]
        found, name, offset = logged[step][0]
        message = (
            f"{tag} is {found:.9g} at step {step}{_and_more(wrong)}, but should be {value:.9g}."
        )
        yield Finding("wrong-value", message, tag=tag, step=step, file=name, offset=offset)


def _and_more(steps: Sequence[object]) -> str:
    return f" (and {len(steps) - 1} more)" if len(steps) > 1 else ""


def _first_fault(name: str, trial: "Trial", tags: list[str], fix: str) -> Judgement | None:
    """`fix` is for a trial that has no results to write its curves from."""
    if not (findings := find_faults(trial)):
        return None
    first = findings[0]
    return Judgement(
        Verdict.FAIL,
        f"{first.kind}: {name}: {first.message}",
        fix=first.fix if trial.reference else fix,
        details={f"{len(findings) - 1} more": "\n".join(f.message for f in findings[1:4])},
        observed={"tags": tags},
    )


def check_trials(name: str, trials: Sequence["Trial"]) -> Judgement:
    """Every trial is whole, and has logged something."""
    tags = sorted({tag for trial in trials for tag in trial.tags})
    for trial in trials:
        if fault := _first_fault(name, trial, tags, _WRITE_EVENTS):
            return fault
    if not (scalars := sum(trial.scalars for trial in trials)):
        message = f"{name} has no scalar in its event files, but should log at least one."
        return Judgement(Verdict.FAIL, message, fix=_WRITE_EVENTS)
    message = f"{name} logged {scalars} scalars under {len(tags)} tags."
    return Judgement(Verdict.PASS, message, observed={"tags": tags})


def check_logs(name: str, trial: "Trial", *, results: int, wanted: Sequence[str]) -> Judgement:
    """The trial must have `results` results, and a tag that starts with each of `wanted`."""
    observed = {"tags": trial.tags}
    if fault := _first_fault(name, trial, trial.tags, _USE_TUNE):
        return fault
    counted = trial.reference.results if trial.reference else 0
    lacking = [start for start in wanted if not any(t.startswith(start) for t in trial.tags)]
    if counted != results:
        problem = f"{counted} results in result.json, but should have {results}"
    elif lacking:
        problem = f"no metric under {lacking[0]}, but should report one"
    else:
        message = f"{name} logged {trial.scalars} scalars under {len(trial.tags)} tags."
        return Judgement(Verdict.PASS, message, observed=observed)
    return Judgement(Verdict.FAIL, f"{name} has {problem}.", observed=observed)
