"""Notes which files the program looks for."""

from __future__ import annotations

import os
import sys
from typing import Any

from ..runtime.patching import replace
from . import plan
from .frames import beyond_standard, owner, whose
from .hooks import patch

_MOST_PATHS = 2000
_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_touched: set[str] = set()


def _first_use(path: Any, reads: bool) -> None:
    if isinstance(path, (str, os.PathLike)) and len(_touched) < _MOST_PATHS:
        name = os.fsdecode(path)
        if name not in _touched and not name.endswith((".py", ".pyc")) and owner(name) == "user":
            _touched.add(name)
            if not name.startswith(("/proc/", "/sys/", plan.FOLDER)):
                plan.note("file", os.path.realpath(name), text="read" if reads else "written")


def _opened(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open":
        try:
            _first_use(arguments[0], not arguments[2] & _WRITES)
        except (OSError, ValueError):  # the program's own call reports a bad path
            return


def _looked_for(real: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
    caller = beyond_standard()
    if caller and whose(caller) == "user":
        _opened("open", (path, "r", os.O_RDONLY))
    return real(path, *args, **kwargs)


def install() -> None:
    if plan.JOURNAL:
        from .file_hooks import guard_files

        guard_files(plan.JOURNAL)
    if not plan.PINNING:
        sys.addaudithook(_opened)
        for name in ("exists", "isfile"):
            replace(os.path, name, _looked_for)
        for name in ("Path.exists", "Path.is_file"):
            patch("pathlib", name, _looked_for)
