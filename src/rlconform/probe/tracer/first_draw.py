"""Steps through the user's lines until a global generator's state first moves."""

from __future__ import annotations

import builtins
import functools
import importlib.util
import linecache
import sys
import threading
from types import FrameType
from typing import Any, Callable

from . import plan
from .frames import owner, place


def _is_library(name: str) -> bool:
    package = name.partition(".")[0]
    if package in sys.modules:
        file = getattr(sys.modules[package], "__file__", None)
    else:
        file = getattr(importlib.util.find_spec(package) if package else None, "origin", None)
    return isinstance(file, str) and owner(file) != "user"


class _Stepper:
    def __init__(self) -> None:
        self.following: tuple[str, Callable[[], Any], Callable[[], bool]] | None = None
        self._state: Any = None
        self._last = plan.Place()
        self._importing = False

    def follow(self, key: str, state: Callable[[], Any], seeded: Callable[[], bool]) -> None:
        self.following, self._state = (key, state, seeded), state()
        self._resume()

    def _resume(self) -> None:
        if self.following and not self._importing:
            sys.settrace(self._each_call)
            running: FrameType | None = sys._getframe()
            while running:
                running.f_trace = self._each_call(running, "call", None)
                running = running.f_back

    def importing(self, real: Any, name: str, *args: Any, **kwargs: Any) -> Any:
        """Stepping through a library's import would double the time that it takes."""
        relative = args[3] if len(args) > 3 else kwargs.get("level")
        on_main = threading.current_thread() is threading.main_thread()
        loaded = name in sys.modules and not (args[2] if len(args) > 2 else kwargs.get("fromlist"))
        if self._importing or relative or loaded or not on_main:
            return real(name, *args, **kwargs)
        self._importing = True
        try:
            if _is_library(name):
                if self.following:
                    sys.settrace(None)
                return real(name, *args, **kwargs)
        finally:
            self._importing = False
            self._resume()
        return real(name, *args, **kwargs)

    def _each_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        return self._each_line if owner(frame.f_code.co_filename) == "user" else None

    def _each_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        if not self.following:
            return None
        key, state, seeded = self.following
        before, self._state = self._state, state()
        source = linecache.getline(self._last.file or "", self._last.line or 0).lstrip()
        moved = self._state != before and not source.startswith(("import ", "from "))
        if seeded() or (moved and self._last.file):
            if not seeded():
                plan.note("first draw", key, made=self._last)
            self.following = None
            sys.settrace(None)
            return None
        outer = frame.f_back if event == "return" else frame
        while outer and owner(outer.f_code.co_filename) != "user":
            outer = outer.f_back
        self._last = place(outer or frame)
        return self._each_line


_STEPPER = _Stepper()
follow = _STEPPER.follow
#: Only a run that releases one global generator, and nothing else, looks for its line.
WANTED = len(plan.RELEASED) == 1 and min(plan.RELEASED).startswith("global ")


def install() -> None:
    if WANTED:
        builtins.__import__ = functools.partial(_STEPPER.importing, builtins.__import__)
