"""Puts the verdicts into words: what was compared, and how far it matched."""

import itertools
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rlconform.questions.reproducibility.causes import in_words
from rlconform.questions.reproducibility.outcome import FirstDivergence, Reproduction
from rlconform.questions.reproducibility.runs import CommandRun
from rlconform.questions.reproducibility.traces import (
    UPDATE,
    WEIGHT_STAGES,
    Record,
    lines,
    process_of,
    trace_files,
)
from rlconform.target.guard.files import FileGuard, listed

_WEAKER = "There is no trace of the training, so this is weaker evidence than a trace."


def has_trained(run: CommandRun) -> bool:
    """Whether the trace is evidence. With an optimizer, it must have moved the weights."""
    progress = run.progress
    if progress.updates:
        return progress.weights_moved
    return bool(progress.environment_steps or (progress.networks and run.notes("trained")))


def has_ended(run: CommandRun) -> bool:
    """Whether the run went as far as was asked: to its end, or to `--steps`."""
    return run.whole or run.stopped == "steps"


def weights_are_open(reference: CommandRun, twin: CommandRun) -> bool:
    """Whether the weights have matched so far, but were not compared to the end."""
    compared = has_ended(reference) and has_ended(twin)
    differs = twin.weights_divergence or twin.stopped == "difference"
    return bool(reference.progress.updates and not differs and not compared)


def _matching_steps(twin: CommandRun) -> int:
    """The optimizer steps that one process had taken before the weights first differed."""
    first = twin.weights_divergence
    assert first
    steps: Counter[str] = Counter()
    for file in trace_files(twin.trace):
        records = map(Record.parse, lines(file))
        for record in itertools.takewhile(lambda record: record.time <= first.time, records):
            differs = (file, record.stage, record.step) == (first.files[1], first.stage, first.step)
            if differs:
                break
            steps[process_of(file)] += record.stage == UPDATE
    return max(steps.values(), default=0)


def traces_differ(
    twin: CommandRun, furthest: tuple[CommandRun, CommandRun] | None = None
) -> Reproduction:
    """`furthest` is the pair of runs whose weights were compared furthest."""
    first = twin.divergence
    assert first
    made = twin.notes("environment").get(first.origin)
    where = FirstDivergence(
        stage=first.stage,
        step=first.step,
        tensor=first.tensor,
        text=str(first),
        detail=None,
        environment=f"{made.text}, made at {in_words(made.made)}" if made else None,
        weights_match_through=None,
    )
    message = "The training differs between two runs, but should be identical."
    found = Reproduction("diverged", message, first_divergence=where)
    if first.stage in WEIGHT_STAGES:
        return found
    if furthest is None:
        found.message = "An environment differs between two runs, but should be identical."
    elif (last := furthest[1]).weights_divergence:
        steps = where["weights_match_through"] = _matching_steps(last)
        matched = f"match through optimizer step {steps:,}, and then differ"
        found.notes.append(f"The weights {matched if steps else 'differ at the first step'}.")
    elif all(map(has_ended, furthest)) and (steps := last.progress.updates):
        where["weights_match_through"] = steps
        found.message = (
            f"All weights match, through optimizer step {steps:,}. An environment that does not "
            "reach them differs between two runs, but should be identical."
        )
    return found


def _in_runs(ended: int, cut_short: int) -> str:
    parts = f" ({ended} in full, {cut_short} stopped early)" if cut_short else ""
    return f"in {ended + cut_short} runs{parts}"


def traces_match(
    run: CommandRun, runs: int, outputs: Sequence[str], limit: int | None, cut_short: int = 0
) -> Reproduction:
    """`runs` went as far as was asked, and `cut_short` more were compared as far as they went."""
    progress = run.progress
    steps = progress.environment_steps
    if limit and not run.whole and not progress.updates:  # workers go on until they are stopped
        steps = min(steps, limit)
    first = "" if run.whole else "the first "
    compared = []
    if progress.updates:
        extent = f"over {first}{progress.updates:,} optimizer steps"
        compared.append("the weights at each optimizer step")
    elif progress.environment_steps:
        extent = f"over {first}{steps:,} environment steps. No torch optimizer steps"
    else:
        extent = "by its final weights. No torch optimizer steps"
    if progress.networks:
        compared.append("every torch module's weights and buffers")
    if progress.environment_steps:
        compared.append(f"{steps:,} environment steps")
    message = f"The training is identical {_in_runs(runs, cut_short)}, {extent}."
    found = Reproduction("identical", message, compared=[*compared, *outputs])
    skipped = [f"values of type {name}" for name in run.notes("opaque")]
    skipped += ["tensors that have no storage"] if run.notes("unreadable") else []
    if run.notes("native") and not progress.environment_steps:
        skipped.append("the environment, and weights that no optimizer holds")
    if run.notes("torch") and not run.whole and not progress.updates:
        skipped.append("any torch optimizer that is made later, since there was none by then")
    if skipped:
        found.notes.append(f"Not compared: {'; '.join(skipped)}.")
    return found


def outputs_match(runs: int, outputs: Sequence[str], cut_short: int = 0) -> Reproduction:
    message = f"The command's output is identical in {runs} runs."
    notes = [_WEAKER]
    if cut_short:
        notes.append(f"Not compared: {cut_short} more, stopped early.")
    return Reproduction("identical", message, "output", notes=notes, compared=list(outputs))


def outputs_differ(run: CommandRun, label: str, text: str) -> Reproduction:
    where = FirstDivergence(
        stage="output",
        step=None,
        tensor=label,
        text=text,
        detail=None,
        environment=None,
        weights_match_through=None,
    )
    outside = "The traced training is identical, so the difference arises outside it."
    message = "The command's output differs between runs, but should be identical."
    note = outside if has_trained(run) else _WEAKER
    return Reproduction("diverged", message, "output", where, notes=[note])


def so_far(runs: Sequence[CommandRun]) -> str:
    if len(runs) < 2:
        return "No two runs had been compared."
    steps = min(run.steps for run in runs[-2:])
    names = " and ".join(run.name for run in runs[-2:])
    return f"No difference had shown in the first {steps:,} steps of {names}."


def about_files(files: FileGuard, runs: Sequence[CommandRun]) -> list[str]:
    notes = []
    first_uses = [note for run in runs for note in run.notes("file").values()]
    read = {Path(note.key) for note in first_uses if note.text == "read"}
    if both := read & files.written:
        notes.append(
            f"The command reads a file that it writes: {listed(both)}. Here every run started "
            "from the same files; two plain runs, one after the other, do not."
        )
    if files.restored:
        notes.append(f"Changed by the runs, and put back: {listed(files.restored)}.")
    return notes
