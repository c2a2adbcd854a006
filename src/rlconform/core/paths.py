"""Where the suites, the fixtures and the caches are, and how files are written there."""

import atexit
import functools
import os
import shutil
import tempfile
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent
_CHECKOUT = PACKAGE.parent.parent
DATA = _CHECKOUT if (_CHECKOUT / "suites" / "expectations.toml").exists() else PACKAGE / "_data"
SUITES = DATA / "suites"
#: The file of each suite that holds a project's cases.
PROJECT_CASES = "test_project.py"
FIXTURES = DATA / "fixtures"
FAULT_SCRIPTS = DATA / "docs" / "faults"
CHECK_SETTINGS = PACKAGE / "cli" / "check.ini"
INCLUDE = PACKAGE / "questions" / "reproducibility" / "include"
PROBE = PACKAGE / "probe"
REMEDIES = PACKAGE / "remedies"


def cache_dir(name: str) -> Path:
    """A folder whose loss costs only time. It may not exist yet."""
    # Not platformdirs: the torch cases need the cache, and run with nothing of ours installed.
    chosen = os.environ.get("RLCONFORM_CACHE")
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rlconform"
    base = Path(chosen).absolute() if chosen else base
    if not os.access(next(filter(os.path.exists, (base, *base.parents))), os.W_OK):
        base = _cache_for_this_run()
    return base / name


@functools.cache
def _cache_for_this_run() -> Path:
    folder = tempfile.mkdtemp(prefix="rlconform-cache-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ["RLCONFORM_CACHE"] = folder  # for the processes that this one starts
    return Path(folder)


def write_atomically(path: Path, text: str) -> None:
    """Readers see the old file or the new one, never a part of either."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".rlconform-") as folder:
        draft = Path(folder, "draft")
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")
        draft.replace(path)
