"""What a run printed and wrote: weaker evidence, for a program that leaves no trace."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from rlconform.repro.runs import Run

PRINTED = "what it prints"
#: File systems stamp files from a clock that lags a little.
_CLOCK_SLACK = 0.05


def _digest(pieces: Iterable[bytes]) -> str:
    hashed = hashlib.sha256()
    for piece in pieces:
        hashed.update(piece)
    return hashed.hexdigest()


def fingerprints(
    run: Run, compare: Sequence[str], printed: bool, folder: Path = Path()
) -> dict[str, str]:
    found = {}
    if (printed or "-" in compare) and run.box.output.stat().st_size:
        with run.box.output.open("rb") as output:
            found[PRINTED] = _digest(line.replace(run.name.encode(), b"{run}") for line in output)
    for name in filter("-".__ne__, compare):
        path = folder / (given := Path(name.replace("{run}", run.name)))
        files = sorted(filter(Path.is_file, path.rglob("*") if path.is_dir() else [path]))
        if not any(file.stat().st_mtime >= run.began - _CLOCK_SLACK for file in files):
            raise run.failure(f"the command did not write {given}, which --compare names")
        for file in files:
            with file.open("rb") as content:
                shown = given / file.relative_to(path)
                label = str(shown).replace(run.name, "{run}")
                found[label] = hashlib.file_digest(content, "sha256").hexdigest()
    return found
