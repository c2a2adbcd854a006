"""Pins the clocks that the user's own code reads."""

from __future__ import annotations

import ast
import builtins
import copyreg
import datetime
import functools
import linecache
import operator
import time
import types
from collections import Counter
from typing import Any

from ..runtime.patching import replace
from . import plan
from .frames import callers, is_call_pinned, is_searched, module_of, place, whose

_TICK_SECONDS = 0.001
_CLOCKS = ("time", "monotonic", "perf_counter", "process_time")
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_ticks: Counter[str] = Counter()


def _variables(node: ast.AST) -> set[str]:
    called = {id(n.func) for n in ast.walk(node) if isinstance(n, ast.Call)}
    named = (n for n in ast.walk(node) if isinstance(n, (ast.Name, ast.Attribute)))
    return {n.id if isinstance(n, ast.Name) else n.attr for n in named if id(n) not in called} - {
        "self",
        "time",
        "datetime",
    }


def _reads_clock(node: ast.AST) -> bool:
    calls = (n.func for n in ast.walk(node) if isinstance(n, ast.Call))
    names = (getattr(f, "attr", getattr(f, "id", "")) for f in calls)
    return any(name.replace("_ns", "") in (*_CLOCKS, "now", "utcnow") for name in names)


@functools.lru_cache(maxsize=None)
def _deadlines(file: str) -> dict[int, int]:
    """For each line whose time ends up in a `<` or `>`, the line of that comparison.

    The start of a budget and its test make sense only on one clock, so they are one suspect.
    """
    try:
        nodes = list(ast.walk(ast.parse("".join(linecache.getlines(file)))))
    except (SyntaxError, ValueError):
        return {}
    assignments = [
        (set().union(*map(_variables, getattr(n, "targets", None) or [n.target])), n.value)  # type: ignore[union-attr]
        for n in nodes
        if isinstance(n, (ast.Assign, ast.AugAssign, ast.AnnAssign)) and n.value
    ]
    lines: dict[int, int] = {}
    for node in nodes:
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], _ORDERINGS):
            feeding: list[ast.expr] = [node]
            for _ in range(2):  # as far as `elapsed = now - start`, and no further
                used = set().union(*map(_variables, feeding))
                feeding += [value for targets, value in assignments if targets & used]
            readers = [part for part in feeding if _reads_clock(part)]
            if len({id(part) for part in readers}) > 1 or node in readers:
                for part in readers:
                    for line in range(part.lineno, (part.end_lineno or part.lineno) + 1):
                        lines.setdefault(line, node.lineno)
    return lines


def _pinned_seconds(function: str) -> float | None:
    """Seconds on the pinned clock, which moves only when it is read; None for the real one."""
    frame = next(callers(), None)
    if frame is None or not is_searched(frame):
        return None
    caller = place(frame)
    if comparison := _deadlines(caller.file).get(caller.line or 0):
        pinned = is_call_pinned(frame, "clock-bound", function, plan.Place(caller.file, comparison))
    else:
        pinned = is_call_pinned(frame, "clock", function)
    # A released reading counts too, or releasing it would shift all the others. Each package has a
    # clock of its own, because how often it reads one may depend on what it reads.
    reader = "" if whose(frame) == "user" else module_of(frame).partition(".")[0]
    _ticks[reader] += 1
    return plan.EPOCH + _ticks[reader] * _TICK_SECONDS if pinned else None


def _seconds(real: Any) -> float:
    return _pinned_seconds(f"time.{real.__name__}") or real()


def _nanoseconds(real: Any) -> int:
    return int((_pinned_seconds(f"time.{real.__name__}") or 0) * 1e9) or real()


class _Datetime(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, datetime.datetime)


class PinnedDatetime(datetime.datetime, metaclass=_Datetime):
    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        real = datetime.datetime if cls is PinnedDatetime else cls
        return datetime.datetime.__new__(real, *args, **kwargs)

    @classmethod
    def now(cls, tz: Any = None) -> Any:
        seconds = _pinned_seconds("datetime.datetime")
        return datetime.datetime.fromtimestamp(seconds or _real_time(), tz)

    @classmethod
    def utcnow(cls) -> Any:
        return cls.now(datetime.timezone.utc).replace(tzinfo=None)


def _pickle_class(cls: Any) -> Any:
    return (operator.getitem, ((datetime.datetime,), 0)) if cls is PinnedDatetime else cls.__name__


_real_time = time.time


def _import(real: Any, name: str, *args: Any, **kwargs: Any) -> Any:
    """`datetime` is a C type that libraries test for, so only searched modules get a stand-in."""
    module = real(name, *args, **kwargs)
    if name != "datetime":
        return module
    importer = next(callers(), None)
    # A compiled extension that imports it has no frame, and must get the real module.
    if importer is None or not is_searched(importer):
        return module
    stand_in = types.ModuleType("datetime")
    vars(stand_in).update(vars(module), datetime=PinnedDatetime)
    return stand_in


def install() -> None:
    for name in _CLOCKS:
        replace(time, name, _seconds)
        replace(time, f"{name}_ns", _nanoseconds)
    copyreg.pickle(_Datetime, _pickle_class)
    builtins.__import__ = functools.partial(_import, builtins.__import__)
