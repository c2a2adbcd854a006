"""Turns exceptions into facts, and tells a missing package from a failure."""

from __future__ import annotations

import contextlib
import ctypes
import dis
import re
import signal
import sys
import threading
import traceback
from pathlib import Path
from types import FrameType, TracebackType
from typing import Any, Callable, Iterator

from ..protocol import MISPLACED, Raised

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_FRAME = re.compile(r'File "([^"]+)", line (\d+), in ')
_MISPLACED = re.compile(MISPLACED)
_LONGEST_MESSAGE = 600
_SECONDS_OF_WAITING = 2.0
#: Modules whose distribution has another name.
_DISTRIBUTIONS = {"PIL": "pillow", "cv2": "opencv-python-headless", "tree": "dm-tree"}


class Missing(Exception):
    """The case needs a package or a device that the target lacks."""

    def __init__(self, name: str, reason: str, fix: str = "") -> None:
        super().__init__(reason)
        self.name, self.fix = name, fix


@contextlib.contextmanager
def needing_packages(who: str) -> Iterator[None]:
    """An import of somebody else's package that fails in here makes the case "not run"."""
    try:
        yield
    except ModuleNotFoundError as error:
        module = (error.name or "ray").partition(".")[0]
        if module == "ray":
            raise
        name = _DISTRIBUTIONS.get(module, module)
        raise Missing(name, f"{who} needs {name}, which is not installed") from error


@contextlib.contextmanager
def stage(name: str) -> Iterator[None]:
    """Label an exception with the part of the work that raised it."""
    try:
        yield
    except Exception as error:
        error.__dict__.setdefault("rlconform_stage", name)
        raise


@contextlib.contextmanager
def watching_threads() -> Iterator[Callable[[], None]]:
    """Yields a function that raises what any thread started in here has died of.

    When its learner thread has died, IMPALA either waits for ever or raises an error that does not
    say why. In both cases the block raises the thread's own error instead.
    """
    older, deaths, ended = set(threading.enumerate()), [], threading.Event()
    usual, waiter = threading.excepthook, threading.get_ident()
    can_signal = hasattr(signal, "pthread_kill") and waiter == threading.main_thread().ident

    def note(death: Any) -> None:
        if death.thread not in older:
            deaths.append(death.exc_value)
            if can_signal and isinstance(death.exc_value, Exception):
                threading.Thread(target=interrupt, daemon=True).start()
        usual(death)

    def interrupt() -> None:
        """Signals the waiting thread once it is found in the same wait twice in a row."""
        before = None
        while not ended.wait(_SECONDS_OF_WAITING):
            now = sys._current_frames()[waiter]
            if now is before and now.f_code is threading.Condition.wait.__code__:
                return signal.pthread_kill(waiter, signal.SIGUSR2)
            before = now

    def reraise(*_: Any) -> None:
        if deaths:
            raise deaths[0]

    with contextlib.ExitStack() as stack:
        if can_signal:
            stack.callback(signal.signal, signal.SIGUSR2, signal.signal(signal.SIGUSR2, reraise))
        stack.callback(ended.set)
        stack.callback(setattr, threading, "excepthook", usual)
        threading.excepthook = note
        try:
            yield reraise
        except RuntimeError as error:
            if "thread died" in str(error):  # any other error may be the cause of a thread's death
                with stage(vars(error).get("rlconform_stage", "training step")):
                    reraise()
            raise


def _steps(step: TracebackType | None) -> Iterator[TracebackType]:
    while step is not None:
        yield step
        step = step.tb_next


def _outside_torch(steps: list[TracebackType]) -> TracebackType:
    """The last step of a traceback in the user's code, else outside torch, else of all."""
    outside, users = [], []
    for step in steps:
        module = step.tb_frame.f_globals.get("__name__", "")
        if module.partition(".")[0] != "torch" and not module.endswith(".runtime.simulated"):
            outside.append(step)
            is_ours = module.startswith(("rlconform_probe", "contextlib", "threading", "__main__"))
            if not is_ours and "-packages" not in step.tb_frame.f_code.co_filename:
                users.append(step)
    return (users or outside or steps)[-1]


def _plain_text(error: BaseException) -> str:
    return " ".join(_COLOUR.sub("", str(error)).split())


def describe(error: BaseException) -> Raised:
    root = error
    while root.__cause__ is not None:
        root = root.__cause__
    steps = list(_steps(root.__traceback__ or error.__traceback__))
    innermost = _outside_torch(steps) if _MISPLACED.search(str(root)) else steps[-1]
    code = innermost.tb_frame.f_code
    message = _plain_text(root)
    # An error of another process arrives with its own traceback in its text.
    file, line = [(code.co_filename, innermost.tb_lineno), *_FRAME.findall(message)][-1]
    if len(message) > _LONGEST_MESSAGE:  # keep both ends: a Ray worker's error has its cause last
        half = _LONGEST_MESSAGE // 2
        message = f"{message[:half]} ... {message[-half:]}"
    lines = traceback.format_exception(type(error), error, error.__traceback__)
    return {
        "type": type(root).__name__,
        "message": message,
        "stage": getattr(error, "rlconform_stage", "run"),
        "file": from_package(file),
        "line": int(line),
        "deliberate": dis.opname[code.co_code[innermost.tb_lasti]] == "RAISE_VARARGS",
        "in_forward": any(map(_is_model_call, traceback.walk_tb(root.__traceback__))),
        "traceback": _COLOUR.sub("", "".join(lines))[-6000:],
    }


def _is_model_call(step: tuple[FrameType, int]) -> bool:
    frame = step[0]
    calling = frame.f_code.co_name in ("forward", "__call__")
    return calling and hasattr(type(frame.f_locals.get("self")), "forward")


def from_package(filename: str) -> str:
    """A file's path from its top-level package down, the same on every machine."""
    path = Path(filename)
    packages = [folder for folder in path.parents if (folder / "__init__.py").exists()]
    return path.relative_to(packages[-1].parent).as_posix() if packages else filename


def in_one_line(error: BaseException) -> str:
    return f"{type(error).__name__}: {_plain_text(error)}"


def raise_in(thread: int, error: type[BaseException]) -> None:
    """The thread with this ident raises it as soon as it runs Python code again."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(error))
