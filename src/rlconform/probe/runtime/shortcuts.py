"""Makes a probe and its forks faster, in ways that change no result and no benchmark's call."""

from __future__ import annotations

import contextlib
import gc
import inspect
import sys
import time
from types import FrameType, ModuleType, SimpleNamespace
from typing import Any, Iterator

from .patching import after_import

#: New objects between two collections. Python's 700 make an import of torch collect too often.
_YOUNG_OBJECTS = 50_000
_LEAST_POLL_SECONDS = 0.002


def _stack_without_source() -> list[inspect.FrameInfo]:
    frames = []
    frame: FrameType | None = sys._getframe(1)
    while frame:
        place = (frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name)
        frames.append(inspect.FrameInfo(frame, *place, None, None))
        frame = frame.f_back
    return frames


def sleep(seconds: float) -> None:
    """It must keep this name, by which `wait_until_resting` knows that a learner thread rests."""
    time.sleep(max(seconds, _LEAST_POLL_SECONDS))


def _swap(importer: str, imported: str, **functions: Any) -> None:
    """Replaces some functions of a standard module, for one importer alone."""

    def swap(module: Any) -> None:
        if isinstance(real := vars(module).get(imported), ModuleType):
            setattr(module, imported, SimpleNamespace(**{**vars(real), **functions}))

    after_import(importer, swap)


@contextlib.contextmanager
def lasting_imports() -> Iterator[None]:
    """Imports make no garbage, so collection pauses during them and skips their objects later."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def take() -> None:
    gc.set_threshold(_YOUNG_OBJECTS)
    # Each connector calls `inspect.stack` for one frame, and that finds the source of all.
    _swap("ray.rllib.connectors.connector_v2", "inspect", stack=_stack_without_source)
    # APPO's learner thread looks for a batch 10,000 times a second, and takes the GIL to do so.
    _swap("ray.rllib.algorithms.appo.utils", "time", sleep=sleep)
    # Ray disassembles each class that it exports, only to warn when it has done so too often.
    _swap("ray._private.function_manager", "dis", dis=lambda *_, **__: None)
    # Each seeding formats its stack for every kind of GPU, to say where a failed call came from.
    for backend in ("cuda", "xpu", "mtia"):
        _swap(f"torch.{backend}", "traceback", format_stack=list)
