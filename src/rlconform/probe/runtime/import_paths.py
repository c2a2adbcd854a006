"""The folders from which the user's code imports, in the probe and in its workers."""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import sys
from pathlib import Path
from typing import Iterator

#: These come before installed packages, as a script's own folder does.
FIRST: list[str] = []
LAST: list[str] = []


def add(folder: Path, *, last: bool = False) -> None:
    path, known = str(folder), LAST if last else FIRST
    if path in known or not folder.is_dir():
        return
    known.append(path)
    installed = (n for n, entry in enumerate(sys.path) if entry.endswith("-packages"))
    sys.path.insert(len(sys.path) if last else next(installed, len(sys.path)), path)
    importlib.invalidate_caches()


@contextlib.contextmanager
def inside(folder: str) -> Iterator[None]:
    """Imports and relative paths work as they do for a script in that folder."""
    add(Path(folder))
    add(Path(folder, "src"))
    home, arguments = Path.cwd(), sys.argv[1:]
    os.chdir(folder)
    del sys.argv[1:]  # the user's module may parse them
    try:
        yield
    finally:
        sys.argv[1:] = arguments
        os.chdir(home)


def _list_file() -> Path:
    return Path(os.environ["RAY_TMPDIR"], "import-paths.json")


def publish() -> None:
    """Writes the paths to a file for later workers, whose parent process began with other paths."""
    draft = _list_file().with_suffix(f".{os.getpid()}")
    draft.write_text(json.dumps([FIRST, LAST]))
    draft.replace(_list_file())


def follow() -> None:
    """In a worker: take the paths that the probe has published."""
    for folders, last in zip(json.loads(_list_file().read_text()), (False, True)):
        for folder in folders:
            add(Path(folder), last=last)
