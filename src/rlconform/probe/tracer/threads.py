"""Pins races: a thread that hands work to another waits until that work is done."""

from __future__ import annotations

import sys
import threading
from time import monotonic, sleep
from typing import Any, Callable

from ..runtime.patching import replace_method
from . import plan
from .frames import beyond_standard, nearest_user, place, user_caller, whose
from .hooks import patch

#: A thread that neither ends nor waits for work in this time goes on beside the others.
_MOST_WAIT_SECONDS = 10


def _wait_until(done: Callable[[], bool]) -> None:
    deadline = monotonic() + _MOST_WAIT_SECONDS
    while not done() and monotonic() < deadline:
        sleep(0.0005)


def _is_waiting(thread: threading.Thread) -> bool:
    frame = sys._current_frames().get(thread.ident or 0)
    return frame is not None and frame.f_code is threading.Condition.wait.__code__


def _start(real: Any, thread: threading.Thread) -> None:
    caller = user_caller()
    real(thread)
    if caller and plan.pinned("threads", caller, own=True):
        _wait_until(lambda: not thread.is_alive() or _is_waiting(thread))


def _put(real: Any, queue: Any, *args: Any, **kwargs: Any) -> None:
    """Only the main thread waits, or two threads would wait for each other."""
    on_main = threading.current_thread() is threading.main_thread()
    waiting = len(queue.not_empty._waiters) if on_main else 0
    real(queue, *args, **kwargs)
    if not waiting:
        return
    made, user = place(beyond_standard()), nearest_user()
    if plan.pinned("threads", made, user, own=bool(made.file) and made == user):
        alive = threading.active_count()
        _wait_until(
            lambda: (
                threading.active_count() < alive
                or (queue.empty() and len(queue.not_empty._waiters) >= waiting)
            )
        )


def _submit(real: Any, executor: Any, *args: Any, **kwargs: Any) -> Any:
    future, caller = real(executor, *args, **kwargs), beyond_standard()
    if caller and whose(caller) == "user" and plan.pinned("threads", place(caller), own=True):
        _wait_until(future.done)
        future.rlconform_pinned = True
    return future


def _as_completed(real: Any, futures: Any, *args: Any, **kwargs: Any) -> Any:
    """Futures that are already done would come in the order of their addresses."""
    futures = list(futures)
    if all(getattr(future, "rlconform_pinned", False) and future.done() for future in futures):
        return iter(futures)
    return real(futures, *args, **kwargs)


def install() -> None:
    replace_method(threading.Thread, "start", _start)
    patch("queue", "Queue.put", _put)
    patch("concurrent.futures", "as_completed", _as_completed)
    patch("concurrent.futures.thread", "ThreadPoolExecutor.submit", _submit)
