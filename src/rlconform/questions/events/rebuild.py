"""Writes a trial's scalars again, as its writer's logger would have."""

import contextlib
import math
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from rlconform.core.errors import InputError
from rlconform.questions.events.blocks import UnknownOrigin
from rlconform.questions.events.records import frame
from rlconform.questions.events.reference import (
    as_number,
    read_blocks,
    read_reference,
    sources_in,
    steps_of,
    tags_of,
    writer_of,
)
from rlconform.questions.events.schema import Event


def rebuild(root: Path, trials: Sequence[Path], output: Path) -> dict[Path, int]:
    """The new folders with their counts of scalars. `output` appears whole or not at all."""
    root = root if root.is_dir() else root.parent
    folders = (trial if trial.is_dir() else trial.parent for trial in trials)
    sources = [source for folder in folders if (source := _source(folder))]
    if not sources:
        raise InputError(f"{root} holds no result.json or progress.csv to rebuild from")
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise InputError(f"{output} exists already; name a new folder")
    if output.resolve().is_relative_to(root.resolve()):
        raise InputError(f"{output} lies inside {root}, which is only read; name a folder outside")
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.parent, prefix=".rlconform-") as scratch:
        draft = Path(scratch, "draft")
        places = {source.parent.relative_to(root): source for source in sources}
        counts = {output / at: _write(source, draft / at) for at, source in places.items()}
        draft.replace(output)
    return counts


def _source(folder: Path) -> Path | None:
    """The first results file that is Tune's or Stable-Baselines3's."""
    for source in sources_in(folder):
        with contextlib.suppress(UnknownOrigin):
            read_reference(source, [])
            return source
    return None


def _results(source: Path) -> Iterator[tuple[int, float, list[tuple[str, float]]]]:
    """Each result's step, time and scalars."""
    for block in read_blocks(source, []):
        writer = writer_of(source, block)
        tags = tags_of(block, writer)
        for row, step in enumerate(steps_of(block, writer)):
            if step is not None:
                numbers = ((tag, as_number(block.columns[key][row])) for key, tag in tags.items())
                scalars = [(tag, n) for tag, n in numbers if n is not None and not math.isnan(n)]
                time = as_number(block.column("timestamp")[row]) or 0.0
                yield step, time if math.isfinite(time) else 0.0, scalars


def _write(source: Path, output: Path) -> int:
    """A trial that was resumed from an earlier step gets a new file there, as it did in Tune."""
    output.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, output / source.name)
    count, parts, latest = 0, 0, None
    for step, when, scalars in _results(source):
        records = []
        if latest is None or step < latest:
            parts += 1
            records.append(Event(wall_time=when, file_version=b"brain.Event:2"))
        latest = step
        for tag, value in scalars:
            records.append(event := Event(wall_time=when, step=step))
            event.summary.value.add(tag=tag.encode(errors="replace"), simple_value=value)
        count += len(scalars)
        with (output / f"events.out.tfevents.{parts:010}.rebuilt").open("ab") as file:
            file.writelines(frame(record.SerializeToString()) for record in records)
    return count
