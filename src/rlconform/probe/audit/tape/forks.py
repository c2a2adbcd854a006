"""Forks the twins, one after the other, from a process that has done the script's imports.

The fork comes as late as is safe: before the first environment, thread, child process, pipe, shared
lock or use of an accelerator. The driver asks for each twin by a numbered file.
"""
# ruff: noqa: PTH110, PTH123

from __future__ import annotations

import contextlib
import gc
import importlib
import json
import os
import random
import signal
import sys
import threading
from itertools import count
from time import monotonic, sleep
from typing import Any

from ...runtime.patching import replace_method
from ...tracer import plan
from ...tracer.frames import in_library_import
from ...tracer.hooks import patch
from .. import facts
from . import normalisers, twin

_POLL_SECONDS = 0.01
_begun = False


def _await_request(number: int) -> str:
    while not os.path.exists(file := f"{plan.FOLDER}/request-{number}"):
        sleep(_POLL_SECONDS)
    with open(file) as request:
        return request.read()


def _follow(child: int, request: dict[str, Any]) -> None:
    name, start = request["name"], monotonic()
    failure, told = "", start
    while not failure and not os.path.exists(record := f"{plan.FOLDER}/{name}.npz"):
        sleep(_POLL_SECONDS)
        if os.waitpid(child, os.WNOHANG)[0] and not os.path.exists(record):
            failure = "ends before it has learnt"
        elif monotonic() - start > request["seconds"]:
            failure = f"is not done after {request['seconds']:.0f} s"
        elif monotonic() - told > 5:
            told = monotonic()
            facts.progress()
    with contextlib.suppress(OSError):
        os.killpg(child, signal.SIGKILL)
        os.waitpid(child, 0)
    if failure:
        facts.tell("twin failed", name=name, failure=failure)


def begin() -> None:
    """Returns in each twin, and never in the process from which they are forked."""
    global _begun
    if _begun or twin.joined():
        return
    _begun = True
    facts.tell("ready", folder=plan.FOLDER)
    if not plan.AUDIT["fork"]:
        twin.join(_await_request(0))
        return
    if "torch" in sys.modules and plan.AUDIT["framework"] == "torch":
        with contextlib.suppress(ImportError):  # the first optimizer imports it, which is slow
            importlib.import_module("torch._dynamo")
    normalisers.hold_running_statistics()  # so that a twin has few modules left to search
    state = random.getstate()
    gc.freeze()
    for number in count():
        text = _await_request(number)
        if not (child := os.fork()):
            os.setpgid(0, 0)
            random.setstate(state)  # Python reseeds it in every fork
            twin.join(text)
            return
        _follow(child, json.loads(text))


def _begin_first(real: Any, *args: Any, **kwargs: Any) -> Any:
    if not (_begun or twin.joined() or in_library_import()) and (
        threading.current_thread() is threading.main_thread()
    ):
        begin()
    return real(*args, **kwargs)


def install() -> None:
    replace_method(threading.Thread, "start", _begin_first)
    patch("multiprocessing.process", "BaseProcess.start", _begin_first)
    patch("multiprocessing.connection", "Pipe", _begin_first)
    patch("multiprocessing.synchronize", "SemLock.__init__", _begin_first)
    patch("torch.cuda", "_lazy_init", _begin_first)
    patch("jax._src.xla_bridge", "backends", _begin_first)
