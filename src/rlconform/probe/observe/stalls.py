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
_LOOK_EVERY = 0.05
#: How often one frame must come back to an earlier line or repeat a call, to count as a loop.
_TURNS = 5


class Stalled(BaseException):
    """No `except Exception` in a library may swallow it."""

    stall: Stall


def _loop(looks: list[dict[FrameType, int]]) -> Stall | None:
    """The innermost frame that every look has found, if it keeps returning to a line."""
    frame = next(frame for frame in looks[0] if all(frame in look for look in looks))
    lines = [look[frame] for look in looks]
    went_back = sum(after < before for before, after in zip(lines, lines[1:]))
    # A look waits for the interpreter's lock, so all may land on the one line that gives it up.
    calls = {inner for look in looks for inner, outer in zip(look, [*look][1:]) if outer is frame}
    if max(went_back, len(calls) - len({call.f_code for call in calls})) < _TURNS:
        return None
    code = frame.f_code
    file, seen = from_package(code.co_filename), [min(lines), max(lines)]
    return Stall(seconds=_SECONDS, function=code.co_name, file=file, lines=seen)


@contextlib.contextmanager
def ending_stalls(progress: Callable[[], object]) -> Iterator[None]:
    """Raises Stalled in this thread if it loops while the answer of `progress` stays the same."""
    watched, over, found = threading.get_ident(), threading.Event(), []

    def watch() -> None:
        looks: list[dict[FrameType, int]] = []
        mark, since = progress(), time.process_time()
        while not over.wait(_LOOK_EVERY):
            if (now := progress()) != mark:
                looks, mark, since = [], now, time.process_time()
                continue
            looks.append(dict(traceback.walk_stack(sys._current_frames()[watched])))
            if time.process_time() - since > _SECONDS:
                if stall := _loop(looks):
                    found.append(stall)
                    raise_in(watched, Stalled)
                    return
                looks, since = [], time.process_time()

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
