"""Writes a trial's scalars again, as Tune's logger would have."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from rlconform.core.errors import InputError
from rlconform.events.records import frame
from rlconform.events.reference import metrics, step_of
from rlconform.events.schema import Event
from rlconform.events.trial import results_of, source_of


def rebuild(root: Path, trials: Sequence[Path], output: Path) -> dict[Path, int]:
    """The new folders with their counts of scalars. `output` appears whole or not at all."""
    root = root if root.is_dir() else root.parent
    folders = [f for f in (t if t.is_dir() else t.parent for t in trials) if source_of(f)]
    if not folders:
        raise InputError(f"{root} holds no result.json or progress.csv to rebuild from")
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise InputError(f"{output} exists already; name a new folder")
    if output.resolve().is_relative_to(root.resolve()):
        raise InputError(f"{output} lies inside {root}, which is only read; name a folder outside")
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.parent, prefix=".rlconform-") as scratch:
        draft = Path(scratch, "draft")
        counts = {
            output / folder.relative_to(root): _write(folder, draft / folder.relative_to(root))
            for folder in folders
        }
        draft.replace(output)
    return counts


def _write(folder: Path, output: Path) -> int:
    """A trial that was resumed from an earlier step gets a new file there, as it did in Tune."""
    output.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(folder / source_of(folder), output / source_of(folder))
    count, parts, latest = 0, 0, None
    for where, result in results_of(folder, []):
        step, stamp = step_of(result, where), result.get("timestamp")
        when = float(stamp) if isinstance(stamp, int | float) else 0.0
        records = []
        if latest is None or step < latest:
            parts += 1
            records.append(Event(wall_time=when, file_version=b"brain.Event:2"))
        latest = step
        for tag, value in metrics(result):
            records.append(event := Event(wall_time=when, step=step))
            event.summary.value.add(tag=tag.encode(), simple_value=float(value))
            count += 1
        with (output / f"events.out.tfevents.{parts:010}.rebuilt").open("ab") as file:
            file.writelines(frame(record.SerializeToString()) for record in records)
    return count
