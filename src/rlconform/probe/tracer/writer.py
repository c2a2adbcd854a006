"""Writes the trace, as files of records whose order does not depend on scheduling.

A record is one line with tabs between its fields: the time, the stage, the step, and `name=digest`
for each value. An environment's records add `@` and its number to the time. The main thread of a
first process writes one file. Elsewhere each environment and each optimizer has its own.
"""

from __future__ import annotations

import itertools
import os
import threading
from time import time, time_ns
from typing import Any, Callable, Iterable, Tuple

from . import plan

Values = Callable[[], Iterable[Tuple[str, Any]]]
_BUFFERED_RECORDS = 64
_numbers = itertools.count()
_writers: dict[int, TraceWriter] = {}
_tracing_threads: set[int] = set()
#: Called after each record of an experiment, with the writer, the stage and the values.
WATCHERS: list[Callable[[TraceWriter, str, Values], None]] = []
#: Called after a writer's first record of each stage, in every run.
AT_NEW_STAGE: list[Callable[[], None]] = []
#: The thread that writes the first process's file. A child has none.
_root_thread = None if "RLCONFORM_PARENT" in os.environ else threading.get_ident()


class TraceWriter:
    def __init__(self, *, root: bool) -> None:
        kind = "root" if root else "side"
        self.name = f"{kind}-{plan.process_id()}-{next(_numbers)}-{time():.6f}"
        self.root = root
        self.records = 0
        self.steps: dict[str, int] = {}
        self._waiting: list[str] = []

    def add(self, stage: str, fields: str, values: Values, origin: str = "") -> int:
        """Returns the record's step. `values` is called only if the record's values are kept."""
        step = self.steps[stage] = self.steps.get(stage, 0) + 1
        self._waiting.append(f"{time_ns()}e-9{origin}\t{stage}\t{step}\t{fields}\n")
        self.records += 1
        if step == 1:
            for notice in AT_NEW_STAGE:
                notice()
        for watch in WATCHERS:
            watch(self, stage, values)
        # A child may end with no chance to clean up, so it holds nothing back.
        if not self.root or step < _BUFFERED_RECORDS or len(self._waiting) >= _BUFFERED_RECORDS:
            self.flush()
        return step

    def flush(self) -> None:
        if self._waiting:
            text, self._waiting = "".join(self._waiting), []
            plan.append(f"{self.name}.lane", text)


def writer_for(subject: object, *, anew: bool = False) -> TraceWriter:
    """With `anew`, a worker begins a new file: chance decides which worker gets which task."""
    root = threading.get_ident() == _root_thread
    key = 0 if root else id(subject)
    if key not in _writers or (anew and not root):
        _writers[key] = TraceWriter(root=root)
        if root:
            plan.note("first process")
        _tracing_threads.add(threading.get_ident())
    return _writers[key]


def thread_has_written() -> bool:
    return threading.get_ident() in _tracing_threads


def forget(subject: object) -> None:
    """A new object may have the address of an old one, and must not continue its file."""
    _writers.pop(id(subject), None)


def _forget_parent() -> None:
    global _root_thread
    _root_thread = None
    _writers.clear()
    _tracing_threads.clear()
    plan.forget_notes()


def flush_all() -> None:
    for writer in list(_writers.values()):
        writer.flush()


def install() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_forget_parent)
    os.environ["RLCONFORM_PARENT"] = "1"
