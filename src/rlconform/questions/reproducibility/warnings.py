"""Warns of seeding mistakes that leave a training repeatable, and of updates that were not seen."""

from itertools import islice

from rlconform.questions.reproducibility.causes import Cause
from rlconform.questions.reproducibility.runs import CommandRun
from rlconform.questions.reproducibility.traces import (
    ENVIRONMENT_STEP,
    Record,
    is_root,
    lines,
    process_of,
    trace_files,
)

_STEPS_COMPARED = 40


def find_warnings(run: CommandRun) -> list[Cause]:
    found = [
        Cause(
            "reseeded-in-loop",
            f"{note.generator}'s generator gets the same seed again and again during training, "
            "so its draws repeat",
            "Seed once, before the loop.",
            False,
            note.made.file,
            note.made.line,
        )
        for note in run.notes("reseeded").values()
    ]
    for note in run.notes("cuda graph").values():
        message = (
            "a CUDA graph makes optimizer steps, whose gradients and weights were not compared"
        )
        fix = "Check once without the graph. With it, only the other steps and the end are seen."
        found.append(Cause("cuda-graph", message, fix, False, note.made.file, note.made.line))
    if _workers_share_a_stream(run):
        message = "workers share one stream, so they gather the same experience"
        fix = "Seed each worker's generators and environment with the seed plus the worker's index."
        found.append(Cause("shared-stream", message, fix, False))
    return found


def _workers_share_a_stream(run: CommandRun) -> bool:
    """Two processes whose environments give the same observations, or get the same actions."""
    seen: dict[tuple[str, ...], str] = {}
    for file in trace_files(run.trace):
        if is_root(file):
            continue
        records = [Record.parse(line) for line in islice(lines(file), 3 * _STEPS_COMPARED)]
        process = process_of(file)
        for stage, least in (("action", _STEPS_COMPARED), (ENVIRONMENT_STEP, 3)):
            stream = tuple(str(r.values) for r in records if r.stage == stage)[:least]
            # A greedy policy may well repeat one action, or alternate between two.
            varied = len(stream) == least and stream[2:] != stream[:-2]
            if varied and seen.setdefault(stream, process) != process:
                return True
    return False
