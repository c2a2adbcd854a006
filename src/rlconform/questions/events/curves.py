"""The curves that TensorBoard draws from a run's event files, and the points that it hides.

This follows TensorBoard's default loader, the one written in Rust. It reads the files in the order
of their names. A point replaces all earlier points of its tag at the same or a later step.
"""

import itertools
import math
import operator
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from rlconform.questions.events.data import (
    EventFile,
    Finding,
    Points,
    Remark,
    Series,
    Trial,
    Writer,
)

#: TensorBoard keeps a random sample of a longer curve.
SAMPLES = 1000
_GROWING_STEP_FIX = "Log with a counter that only grows, and give each run a folder of its own."
_OWN_TAG_FIX = "Log numbers with add_scalar, under a tag that no histogram, image or text has."
#: RLlib reports a counter or a timer as NaN in each iteration that does not update it.
_BOOKKEEPING = re.compile(r"ray/tune/(.+/(num|last)_[^/]*|(.+/)?timers/.+)")
_DIVERGED_FIX = "Look for the cause at that step: a diverging update, or a mean over no values."


def surviving(steps: Sequence[int]) -> Sequence[int]:
    """The indices of the points that no later point replaces."""
    if all(map(operator.lt, steps, steps[1:])):
        return range(len(steps))
    kept: list[int] = []
    for index in reversed(range(len(steps))):
        if not kept or steps[index] < steps[kept[-1]]:
            kept.append(index)
    return kept[::-1]


def drawn(points: Points) -> Points:
    kept = surviving(points.steps)
    return points if len(kept) == len(points.steps) else points.at(kept)


def loaded_points(files: Sequence[EventFile]) -> dict[str, Points]:
    """Each scalar tag's points, in the order in which TensorBoard loads them."""
    is_scalar = _is_scalar(files)
    wide = {tag for file in files for tag in file.wide_tags}
    loaded = {tag: Points() for tag in sorted(is_scalar) if is_scalar[tag] and tag not in wide}
    for file in files:
        stop = next((damage.offset for damage in file.damage if not damage.parses), math.inf)
        for tag in loaded.keys() & (file.series.keys() | file.blanks.keys()):
            series, blanks = file.series.get(tag, Series()), file.blanks.get(tag, Series())
            points, start = loaded[tag], 0
            # A histogram under a scalar's tag is not drawn, and still replaces points.
            places = [p for p in zip(blanks.offsets, blanks.steps, strict=True) if p[0] < stop]
            for offset, step in [*places, (stop, None)]:
                end = bisect_left(series.offsets, offset)
                points.steps += series.steps[start:end]
                points.values += series.values[start:end]
                while step is not None and points.steps and points.steps[-1] >= step:
                    del points.steps[-1], points.values[-1]
                start = end
    return {tag: points for tag, points in loaded.items() if points.steps}


def _is_scalar(files: Sequence[EventFile]) -> dict[str, bool]:
    """TensorBoard decides a tag's kind from its first value."""
    is_scalar: dict[str, bool] = {}
    for file in files:
        for tag, offset in file.other_tags.items():
            series = file.series.get(tag)
            is_scalar.setdefault(tag, series is not None and series.offsets[0] < offset)
        for tag in file.series:
            is_scalar.setdefault(tag, True)
    return is_scalar


def unshown_tags(files: Sequence[EventFile]) -> Iterator[Finding]:
    """Tags whose values TensorBoard leaves out because of their kind."""
    is_scalar = _is_scalar(files)
    for tag in sorted({tag for file in files for tag in file.blanks if is_scalar[tag]}):
        message = (
            f"{tag} has scalars and then other values, but should have one kind. TensorBoard "
            "leaves the others out, and with them the scalars on their steps."
        )
        yield Finding("not-shown", message, _OWN_TAG_FIX, tag)
    for tag in sorted({tag for file in files for tag in file.series if not is_scalar[tag]}):
        message = (
            f"{tag} has no curve, but should: its first value is not marked as a scalar, so "
            "TensorBoard leaves its scalars out."
        )
        yield Finding("not-shown", message, _OWN_TAG_FIX, tag)
    for tag in sorted({tag for file in files for tag in file.wide_tags if is_scalar[tag]}):
        message = (
            f"{tag} has no curve, but should: its values are tensors of another type than "
            "float32, which TensorBoard's default loader leaves out."
        )
        fix = "Log float32, without double_precision=True, or run tensorboard --load_fast=false."
        yield Finding("not-shown", message, fix, tag)


def steps_that_go_back(file: EventFile) -> Iterator[Finding]:
    for tag, series in file.series.items():
        steps = series.steps
        falls = itertools.compress(itertools.count(1), map(operator.gt, steps, steps[1:]))
        if at := next(falls, None):
            message = (
                f"{tag} goes from step {steps[at - 1]} back to {steps[at]}, but steps should never "
                f"go back. TensorBoard drops the earlier points from step {steps[at]} on."
            )
            place = file.path.name, series.offsets[at]
            yield Finding("step-went-back", message, _GROWING_STEP_FIX, tag, steps[at], *place)


def replaced_points(trial: Trial, tag: str, points: Points) -> Iterator[Finding | Remark]:
    """Explains why TensorBoard draws fewer points of a tag than it loads."""
    holders = [file for file in trial.files if tag in file.series]
    parts = [file.series[tag].steps for file in holders]
    if min(points.steps) == max(points.steps) and max(map(len, parts)) > 1:
        yield _one_step(trial.writer, tag, points)
        return
    if any(any(map(operator.eq, steps, steps[1:])) for steps in parts):
        text = "TensorBoard shows only the last of several points on one step; log once a step"
        yield Remark(text, tag)
    shown = Points()
    for file in holders:
        later = drawn(file.series[tag])
        cut = bisect_left(shown.steps, later.steps[0])
        if cut < len(shown.steps):
            yield _overlap(trial, tag, shown, later, file)
        del shown.steps[cut:], shown.values[cut:]
        shown.steps += later.steps
        shown.values += later.values


def _one_step(writer: Writer | None, tag: str, points: Points) -> Finding:
    step = points.steps[0]
    if writer is Writer.TUNE:
        cause, fix = "timesteps_total did not grow", "Report a timesteps_total that grows, or none."
    else:
        cause = "the step never changed" if step else "no global_step was given"
        fix = "Pass a step that grows: add_scalar(tag, value, global_step), or logger.dump(step)."
    message = (
        f"{tag} has {len(points.steps):,} points on one step, {step}, but each should have its "
        f"own: {cause}. TensorBoard shows only the last."
    )
    return Finding("one-step", message, fix, tag, step)


def _overlap(
    trial: Trial, tag: str, earlier: Points, later: Points, file: EventFile
) -> Finding | Remark:
    start, name = later.steps[0], file.path.name
    before = dict(zip(earlier.steps, earlier.values, strict=True))
    pairs = zip(later.steps, later.values, strict=True)
    changed = [(s, new) for s, new in pairs if s in before and repr(before[s]) != repr(new)]
    catches_up = later.steps[-1] >= earlier.steps[-1] or file.writing
    repeats = not changed and {s for s in before if s >= start} <= set(later.steps)
    resumes = start > earlier.steps[0] and catches_up
    # Where there are results, they say which of the files is right.
    if repeats or resumes or (trial.reference and tag in trial.reference.series):
        how = "with different values" if changed else "as a restored run does"
        text = f"Two event files log the same steps, {how}; TensorBoard shows the later file's"
        return Remark(text, tag)
    if changed:
        step, new = changed[0]
        problem = f"is {before[step]:.9g} at step {step} in one event file and {new:.9g} in {name}"
    else:
        step, problem = start, f"starts again at step {start} in {name}"
    message = (
        f"{tag} {problem}, but a folder should hold one run. TensorBoard reads files in the order "
        f"of their names, and drops the earlier points from step {start} on."
    )
    return Finding("files-disagree", message, _GROWING_STEP_FIX, tag, step, name)


def non_finite(trial: Trial, tag: str, points: Points) -> Iterator[Finding | Remark]:
    """RLlib reports NaN when it has nothing to average, so a gap in a curve is no fault.

    It is a fault if a curve ends in several non-finite values, more than in any earlier gap.
    """
    if math.isfinite(sum(points.values)):
        return
    flags = map(math.isfinite, points.values)
    runs = [(finite, len(list(run))) for finite, run in itertools.groupby(flags)]
    *earlier, (ends_finite, length) = runs
    last = next(value for value in reversed(points.values) if not math.isfinite(value))
    word = "NaN" if math.isnan(last) else "infinite"
    if not earlier:
        yield Remark(f"No curve, as the value is always {word}; check how it is computed", tag)
    elif ends_finite:
        yield Remark(f"The curve has gaps where the value is {word}", tag)
    elif word == "NaN" and _BOOKKEEPING.fullmatch(tag):
        yield Remark("The curve stops, as a counter or timer that is not updated is NaN", tag)
    elif length > max([1, *(gap for finite, gap in earlier if not finite)]):
        step = points.steps[-length]
        message = (
            f"{tag} is {word} from {_moment(trial, step)}, so its curve stops, but it should stay "
            "finite."
        )
        yield Finding("not-finite", message, _DIVERGED_FIX, tag, step)
    else:
        moment = _moment(trial, points.steps[-length])
        yield Remark(f"The curve stops, as the value is {word} from {moment}", tag)


def _moment(trial: Trial, step: int) -> str:
    if (reference := trial.reference) and step in reference.steps:
        iteration = reference.iterations[reference.steps.index(step)]
        if math.isfinite(iteration):
            return f"iteration {iteration:.0f}" + (f" (step {step})" if iteration != step else "")
    return f"step {step}"
