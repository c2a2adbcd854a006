"""Tells the user's code from libraries, and finds who made a call."""

from __future__ import annotations

import functools
import os
import sys
from types import FrameType
from typing import Iterator

from .plan import Place

_STANDARD = os.__file__.rpartition(os.sep)[0] + os.sep
_OURS = __file__.rpartition(f"{os.sep}tracer{os.sep}")[0] + os.sep


@functools.lru_cache(maxsize=None)
def owner(file: str) -> str:
    """Whose file this is: "user", "library", "standard" or "tracer"."""
    if file.startswith(_OURS):
        return "tracer" if file.startswith((f"{_OURS}trace", f"{_OURS}patching")) else "library"
    if "site-packages" in file or "dist-packages" in file or file.endswith((".pyx", ".pxi")):
        return "library"
    standard = file.startswith(_STANDARD) or (file.startswith("<") and file != "<string>")
    return "standard" if standard else "user"


def whose(frame: FrameType) -> str:
    return owner(frame.f_code.co_filename)


def callers() -> Iterator[FrameType]:
    """The stack from the inside out, without the tracer."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        if whose(frame) != "tracer":
            yield frame
        frame = frame.f_back


def place(frame: FrameType | None) -> Place:
    if frame is None:
        return Place()
    file = frame.f_code.co_filename
    return Place(file if file.startswith("<") else os.path.abspath(file), frame.f_lineno)  # noqa: PTH100


def nearest_user() -> Place:
    return place(next((frame for frame in callers() if whose(frame) == "user"), None))


def user_caller() -> Place | None:
    """The caller's place, if the user's own code made this very call."""
    frame = next(callers(), None)
    return place(frame) if frame and whose(frame) == "user" else None


def beyond_standard() -> FrameType | None:
    """The first caller outside the standard library, unless that acts for itself."""
    for frame in callers():
        if whose(frame) != "standard":
            return frame
        module = str(frame.f_globals.get("__name__"))
        if module.startswith(("tempfile", "multiprocessing", "importlib", "_frozen", "shutil")):
            return None
    return None


def in_library_import() -> bool:
    """Whether a library is being imported, with none of the user's code in between."""
    for frame in callers():
        if whose(frame) == "user" or frame.f_code.co_name == "<module>":
            return whose(frame) != "user" and frame.f_globals.get("__name__") != "__main__"
    return False
