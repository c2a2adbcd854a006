"""Ends a call that goes round in a loop for ever, and says where the loop is."""

from __future__ import annotations

import contextlib
import sys
import threading
import time
import traceback
from types import FrameType
from typing import Callable, Iterator

from ..protocol.learning import Stall
from ..runtime.exceptions import from_package, raise_in

#: Processor time, which a busy machine does not stretch. A whole iteration takes far less.
_SECONDS = 4.0
_SAMPLE_SECONDS = 0.05
#: How often one frame must come back to an earlier line or repeat a call, to count as a loop.
_LEAST_REPEATS = 5


class Stalled(BaseException):
    """No `except Exception` in a library may swallow it."""

    stall: Stall


def _loop(stacks: list[dict[FrameType, int]]) -> Stall | None:
    """The innermost frame that is in all sampled stacks, if it keeps returning to a line."""
    frame = next(frame for frame in stacks[0] if all(frame in stack for stack in stacks))
    lines = [stack[frame] for stack in stacks]
    went_back = sum(after < before for before, after in zip(lines, lines[1:]))
    # Sampling needs the GIL, so every sample may find the one line that releases it. Repeated calls
    # of one function then show the loop.
    calls = {inner for s in stacks for inner, outer in zip(s, [*s][1:]) if outer is frame}
    if max(went_back, len(calls) - len({call.f_code for call in calls})) < _LEAST_REPEATS:
        return None
    code = frame.f_code
    file, seen = from_package(code.co_filename), [min(lines), max(lines)]
    return Stall(seconds=_SECONDS, function=code.co_name, file=file, lines=seen)


@contextlib.contextmanager
def ending_stalls(progress: Callable[[], object]) -> Iterator[None]:
    """Raises Stalled in this thread if it loops while the answer of `progress` stays the same."""
    watched, over, found = threading.get_ident(), threading.Event(), []

    def watch() -> None:
        stacks: list[dict[FrameType, int]] = []
        latest, since = progress(), time.process_time()
        while not over.wait(_SAMPLE_SECONDS):
            if (now := progress()) != latest:
                stacks, latest, since = [], now, time.process_time()
                continue
            stacks.append(dict(traceback.walk_stack(sys._current_frames()[watched])))
            if time.process_time() - since > _SECONDS:
                if stall := _loop(stacks):
                    found.append(stall)
                    raise_in(watched, Stalled)
                    return
                stacks, since = [], time.process_time()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    except Stalled as stalled:
        stalled.stall = found[0]
        raise
    finally:
        over.set()
        watcher.join()
