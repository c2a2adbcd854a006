"""Copies one of the sound scripts, with a fault planted in it by replacing text."""

from pathlib import Path

SCRIPTS = Path(__file__).parent / "scripts"


def plant(name: str, folder: Path, *edits: tuple[str, str]) -> Path:
    """Each edit is the old text, which must occur exactly once, and the new text."""
    source = (SCRIPTS / f"{name}.py").read_text()
    for old, new in edits:
        assert source.count(old) == 1, f"{name}.py holds {old!r} {source.count(old)} times"
        source = source.replace(old, new)
    script = folder / f"{name}.py"
    script.write_text(source)
    return script
