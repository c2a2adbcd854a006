"""Pins the clocks that the user's own code reads."""

from __future__ import annotations

import ast
import builtins
import datetime
import functools
import itertools
import linecache
import time
import types
from typing import Any

from ..runtime.patching import replace
from . import plan
from .frames import owner, user_caller

_TICK_SECONDS = 0.001
_CLOCKS = ("time", "monotonic", "perf_counter", "process_time")
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_ticks = itertools.count()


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


def _pinned_seconds() -> float | None:
    """Seconds on the pinned clock, which moves only when it is read; None for the real one."""
    caller = user_caller()
    if not caller:
        return None
    comparison = _deadlines(caller.file).get(caller.line or 0)
    if comparison:
        held = plan.pinned("clock-bound", plan.Place(caller.file, comparison))
    else:
        held = plan.pinned("clock", caller)
    ticks = next(_ticks)  # also for a released reading, or releasing it would shift all the others
    return plan.EPOCH + ticks * _TICK_SECONDS if held else None


def _seconds(real: Any) -> float:
    return _pinned_seconds() or real()


def _nanoseconds(real: Any) -> int:
    return int((_pinned_seconds() or 0) * 1e9) or real()


class _Datetime(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, datetime.datetime)


class PinnedDatetime(datetime.datetime, metaclass=_Datetime):
    @classmethod
    def now(cls, tz: Any = None) -> Any:
        return datetime.datetime.fromtimestamp(_pinned_seconds() or _real_time(), tz)

    @classmethod
    def utcnow(cls) -> Any:
        return cls.now(datetime.timezone.utc).replace(tzinfo=None)


_real_time = time.time


def _import(real: Any, name: str, globals: Any = None, *args: Any, **kwargs: Any) -> Any:
    """`datetime` is a C type that libraries test for, so only the user's modules get a stand-in."""
    module = real(name, globals, *args, **kwargs)
    if name != "datetime" or owner(str((globals or {}).get("__file__", "<none>"))) != "user":
        return module
    stand_in = types.ModuleType("datetime")
    vars(stand_in).update(vars(module), datetime=PinnedDatetime)
    return stand_in


def install() -> None:
    for name in _CLOCKS:
        replace(time, name, _seconds)
        replace(time, f"{name}_ns", _nanoseconds)
    builtins.__import__ = functools.partial(_import, builtins.__import__)
