"""Copies one of the sound scripts, with a fault planted in it by replacing text."""

import os
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parent / "scripts"
SEEDS = range(1, 1 + int(os.environ.get("AUDIT_SEEDS", 1)))


def each(table, quick=()):
    """Runs a test on each row of the table. Rows that are not named in `quick` are slow."""
    slow = pytest.mark.slow
    rows = [pytest.param(table[n], id=n, marks=[] if n in quick else [slow]) for n in table]
    return pytest.mark.parametrize("row", rows)


def plant(name: str, folder: Path, *edits: tuple[str, str]) -> Path:
    """Each edit is the old text, which must occur exactly once, and the new text."""
    source = (SCRIPTS / f"{name}.py").read_text()
    for old, new in edits:
        assert source.count(old) == 1, f"{name}.py holds {old!r} {source.count(old)} times"
        source = source.replace(old, new)
    script = folder / f"{name}.py"
    script.write_text(source)
    return script
