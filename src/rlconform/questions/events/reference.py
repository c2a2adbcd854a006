"""What a writer's TensorBoard logger should have written, worked out from a trial's results."""

import contextlib
import functools
import math
import re
from array import array
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import cast

from rlconform.core.errors import InputError
from rlconform.questions.events.blocks import SB3_STEP, TUNE_STEPS, TUNE_TEXT, Block, UnknownOrigin
from rlconform.questions.events.checks import TUNE_PREFIX
from rlconform.questions.events.data import Expected, NonNumber, Reference, Writer
from rlconform.questions.events.progress_table import read_progress_table
from rlconform.questions.events.result_log import is_other_json, read_result_log

#: The results files, best evidence first.
SOURCES = ("result.json", "progress.json", "progress.csv")
_TUNE_LEAVES_OUT = {"config", "pid", "timestamp", "time_total_s", "training_iteration", *TUNE_TEXT}
#: What Stable-Baselines3's own algorithms record with `exclude="tensorboard"`.
_SB3_LEAVES_OUT = {
    *(SB3_STEP, "time/iterations", "time/episodes", "time/time_elapsed", "train/n_updates"),
}
_ODD_CHARACTER = re.compile(r"[^-/\w.]")
_TENSOR = re.compile(r"(Parameter containing:\s*)?tensor\(|<?tf\.Tensor[(:]")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")
_LIST = re.compile(r"\[\s*[-+\d.\[]")
_LONGEST_TEXT = 60


def sources_in(folder: Path) -> list[Path]:
    paths = (folder / name for name in SOURCES)
    return [path for path in paths if path.is_file() and path.stat().st_size]


def read_blocks(path: Path, notes: list[str]) -> Iterator[Block]:
    return (read_progress_table if path.suffix == ".csv" else read_result_log)(path, notes)


def writer_of(path: Path, block: Block) -> Writer:
    is_tune = path.name == "result.json" or "training_iteration" in block.columns
    return Writer.TUNE if is_tune and path.name != "progress.json" else Writer.SB3


@functools.lru_cache(maxsize=100_000)
def _tune_tag(key: str) -> str | None:
    if key.partition("/")[0] in _TUNE_LEAVES_OUT:
        return None
    return TUNE_PREFIX + _ODD_CHARACTER.sub("_", key)


def tags_of(block: Block, writer: Writer) -> dict[str, str]:
    """The tag of each column that the writer logs."""
    if writer is Writer.SB3:
        return {key: key for key in block.columns if key not in _SB3_LEAVES_OUT}
    return {key: tag for key in block.columns if (tag := _tune_tag(key))}


def as_number(value: object) -> float | None:
    """Tune's JSON encoder writes NumPy's NaN as the text "null"."""
    if isinstance(value, int) and value.bit_length() > 1000:
        return math.inf if value > 0 else -math.inf
    if isinstance(value, int | float):
        return float(value)
    return math.nan if value == "null" else None


def steps_of(block: Block, writer: Writer) -> list[int | None]:
    """Each row's step. It is None if a user's own `logger.dump` of Stable-Baselines3 wrote it."""
    keys = TUNE_STEPS if writer is Writer.TUNE else (SB3_STEP,)
    steps: list[int | None] = []
    for place, first, *others in zip(block.places, *map(block.column, keys), strict=True):
        step = first or (others[0] if others else first)
        if isinstance(step, int | float) and abs(step) < 2**63:
            steps.append(int(step))
        elif step is None and writer is Writer.SB3:
            steps.append(None)
        else:
            raise InputError(f"{place} has no number in {' or '.join(keys)}")
    return steps


def _non_number(value: object, step: int) -> NonNumber | None:
    if isinstance(value, list):
        return NonNumber("list", step, "") if value else None
    if not isinstance(value, str):
        return None
    kinds = {"tensor": _TENSOR.match, "list": _LIST.match, "text": _NUMBER.fullmatch}
    kind = next((kind for kind, matches in kinds.items() if matches(value)), None)
    return NonNumber(kind, step, " ".join(value[:_LONGEST_TEXT].split())) if kind else None


def _add_column(
    reference: Reference,
    tag: str,
    steps: Sequence[int | None],
    values: Sequence[object],
    spellings: Sequence[str],
) -> None:
    """Skips booleans: Python's are logged, NumPy's are not, and both look alike here."""
    for row, (step, value) in enumerate(zip(steps, values, strict=True)):
        if value is None or isinstance(value, bool):
            continue
        if (number := as_number(value)) is None:
            if tag not in reference.non_numbers and (found := _non_number(value, step or 0)):
                reference.non_numbers[tag] = found
        elif step is None:
            reference.stepless_tags.add(tag)
        else:
            series = reference.series.get(tag) or reference.series.setdefault(tag, Expected())
            series.steps.append(step)
            series.values.append(number)
            if spellings:
                series.spellings.append(spellings[row] or "nan")


def _add_metrics(reference: Reference, block: Block, steps: list[int | None]) -> None:
    tags = tags_of(block, reference.writer)
    if len(steps) > 1 and len(set(tags.values())) < len(tags):
        # Two keys share a tag, so their points alternate.
        for row, step in zip(block.rows(), steps, strict=True):
            _add_metrics(reference, row, [step])
        return
    known = None if None in steps else array("q", cast(list[int], steps))
    for key, tag in tags.items():
        values, spellings = block.columns[key], block.spellings.get(key, ())
        if known and set(map(type, values)) <= {int, float}:
            with contextlib.suppress(OverflowError):
                numbers = array("f", cast(Sequence[float], values))
                series = reference.series.get(tag) or reference.series.setdefault(tag, Expected())
                series.steps += known
                series.values += numbers
                series.spellings += [" ".join(spellings)] if spellings else []
                continue
        _add_column(reference, tag, steps, values, spellings)


def _add_progress(reference: Reference, block: Block, steps: list[int | None]) -> None:
    clocks = zip(steps, block.column("training_iteration"), block.column("timestamp"), strict=True)
    for step, iteration, time in clocks:
        if step is not None:
            reference.steps.append(step)
            reference.iterations.append(as_number(iteration) or math.nan)
            reference.times.append(as_number(time) or math.nan)
    done, date = block.column("done")[-1], block.column("date")[-1]
    reference.done = done if isinstance(done, bool) else None
    reference.date = date if isinstance(date, str) else ""
    reference.iteration_seconds = as_number(block.column("time_this_iter_s")[-1]) or 0.0


def read_reference(path: Path, notes: list[str]) -> Reference:
    reference, stepless = Reference(path.name), 0
    try:
        for block in read_blocks(path, notes):
            reference.writer = writer_of(path, block)
            steps = steps_of(block, reference.writer)
            stepless += steps.count(None)
            _add_metrics(reference, block, steps)
            _add_progress(reference, block, steps)
        if stepless and not reference.results:
            raise InputError(f"{path} has no number in {SB3_STEP}")
        if not reference.results:
            raise InputError(f"{path} is not empty, but holds no whole result")
    except InputError as error:
        if path.suffix == ".json" and is_other_json(path):
            raise UnknownOrigin(str(error).replace(str(path), path.name)) from None
        raise
    if stepless:
        notes.append(
            f"Some rows of {path.name} lack {SB3_STEP}, so their tags were looked for, but their "
            "values were not compared."
        )
    return reference
