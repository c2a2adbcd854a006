"""Makes a probe and its forks faster, in ways that change no result and no benchmark's call."""

from __future__ import annotations

import contextlib
import gc
import inspect
import sys
import time
from types import FrameType, SimpleNamespace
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


def _spare_source_lookups(module: Any) -> None:
    """Each connector calls `inspect.stack` for one frame, and that finds the source of all."""
    if getattr(module, "inspect", None) is inspect:
        module.inspect = SimpleNamespace(**{**vars(inspect), "stack": _stack_without_source})


def _poll_less_often(module: Any) -> None:
    """APPO's learner thread looks for a batch 10,000 times a second, and takes the GIL to do so."""

    def sleep(seconds: float) -> None:
        time.sleep(max(seconds, _LEAST_POLL_SECONDS))

    if getattr(module, "time", None) is time:
        module.time = SimpleNamespace(**{**vars(time), "sleep": sleep})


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
    after_import("ray.rllib.connectors.connector_v2", _spare_source_lookups)
    after_import("ray.rllib.algorithms.appo.utils", _poll_less_often)
