"""Where the suites, the fixtures and the caches are, and how files are written there."""

import os
import tempfile
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
_CHECKOUT = PACKAGE.parent.parent
DATA = _CHECKOUT if (_CHECKOUT / "suites" / "expectations.toml").exists() else PACKAGE / "_data"
SUITES = DATA / "suites"
FIXTURES = DATA / "fixtures"
CHECK_SETTINGS = PACKAGE / "check.ini"
INCLUDE = PACKAGE / "include"
PROBE = PACKAGE / "probe"


def cache_dir(name: str) -> Path:
    """A folder whose loss costs only time. It may not exist yet."""
    chosen = os.environ.get("RLCONFORM_CACHE")
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rlconform"
    return (Path(chosen).absolute() if chosen else base) / name


def write_atomically(path: Path, text: str) -> None:
    """Readers see the old file or the new one, never a part of either."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".rlconform-") as folder:
        draft = Path(folder, "draft")
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")
        draft.replace(path)
