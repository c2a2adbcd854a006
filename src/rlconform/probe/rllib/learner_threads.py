"""RLlib's learner threads, which lag behind their algorithm and outlive it."""

from __future__ import annotations

import contextlib
import queue
import sys
import threading
import time

from ..runtime.exceptions import raise_in

_SECONDS_TO_FINISH_AN_UPDATE = 0.3
#: A learner thread rests once so many checks in a row have found it in one of these functions.
_RESTING_CHECKS, _RESTING_SECONDS = 10, 0.02
_WAITING: tuple[str, ...] = ("wait", "get", "sample", "step", "sleep", "__len__", "qsize")
#: APPO's thread on Ray 2.40 keeps drawing from a buffer whose batches are used up.
_WAITING += ("randint", "randrange", "_randbelow_with_getrandbits")


def learner_threads() -> list[threading.Thread]:
    return [t for t in threading.enumerate() if type(t).__module__.startswith("ray.rllib")]


def _is_loader(thread: threading.Thread) -> bool:
    """With a GPU, IMPALA starts eight threads that wait for batches for ever, and have no flag."""
    return type(thread).__name__ == "_GPULoaderThread"


def running_threads() -> list[threading.Thread]:
    return [thread for thread in learner_threads() if not getattr(thread, "stopped", False)]


def wait_until_resting() -> None:
    """Waits until they have learnt from the batches that they were given, or for 10 seconds."""
    idle_checks, deadline = 0, time.monotonic() + 10
    while running_threads() and idle_checks < _RESTING_CHECKS and time.monotonic() < deadline:
        time.sleep(_RESTING_SECONDS)
        frames = sys._current_frames()
        places = [frames[t.ident].f_code.co_name for t in running_threads() if t.ident in frames]
        idle_checks = idle_checks + 1 if all(place in _WAITING for place in places) else 0


def stop_all_but(older: list[threading.Thread]) -> None:
    """A learner thread outlives `stop`, and must not draw random numbers in the next case."""
    for thread in set(learner_threads()).difference(older):
        vars(thread)["stopped"] = True
        if not _is_loader(thread):
            thread.join(_SECONDS_TO_FINISH_AN_UPDATE)


def end_all() -> None:
    """A thread that polls an empty buffer never checks its flag, and would slow later cases."""
    ended = []
    for thread in learner_threads():
        if thread.ident and not hasattr(thread, "_rlconform_ended"):
            vars(thread).update(stopped=True, _rlconform_ended=True)
            raise_in(thread.ident, SystemExit)
            ended.append(thread)
    for thread in filter(_is_loader, ended):  # it meets that error only once its `get` returns
        with contextlib.suppress(queue.Full):
            vars(thread)["_in_queue"].put_nowait(None)
