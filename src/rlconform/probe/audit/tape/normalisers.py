"""Freezes normalisers. Through them, a change of one step of a tape would change all steps."""

from __future__ import annotations

import contextlib
import functools
import linecache
import re
import sys
from typing import Any

from ...runtime.patching import replace_method
from ...tracer.frames import callers, module_of
from ...tracer.hooks import patch
from . import twin

_RUNNING = re.compile(r"Running(Mean|Stat)")
_STANDARDISES = re.compile(r"std|-=?\s*[\w.\[\]\"']*mean\(")
#: The modules that have been searched, and the classes that were found in them.
_searched: set[str] = set()
_held: set[type] = set()


def _is_held() -> bool:
    return twin.joined() and not twin.settings.prefers


def _update(real: Any, statistics: Any, *args: Any, **kwargs: Any) -> Any:
    """Skips the update, unless a variance is still zero, by which the script could not divide."""
    with contextlib.suppress(AttributeError, TypeError):
        usable = statistics.var > 0
        if _is_held() and (usable.all() if hasattr(usable, "all") else usable):
            return None
    return real(statistics, *args, **kwargs)


def hold_running_statistics() -> None:
    """Most libraries and scripts have a copy of the `RunningMeanStd` of OpenAI's baselines."""
    for name in (sys.modules.keys() - _searched) | {"__main__"}:
        _searched.add(name)
        members = vars(sys.modules[name]) if type(sys.modules[name]) is type(sys) else {}
        for cls in [members[key] for key in filter(_RUNNING.search, map(str, list(members)))]:
            if isinstance(cls, type) and "update" in vars(cls) and cls not in _held:
                _held.add(cls)
                replace_method(cls, "update", _update)


def _batch_statistic(fixed: float, real: Any, values: Any, *args: Any, **kwargs: Any) -> Any:
    """In `(x - x.mean()) / x.std()` over a whole batch, the mean is 0 and the spread is 1."""
    result = real(values, *args, **kwargs)
    if getattr(result, "ndim", 1) or getattr(result, "requires_grad", False) or not _is_held():
        return result
    caller = next(f for f in callers() if not module_of(f).startswith("numpy"))
    line = linecache.getline(caller.f_code.co_filename, caller.f_lineno)
    return result * 0 + fixed if _STANDARDISES.search(line) else result


_MEAN, _SPREAD = (functools.partial(_batch_statistic, fixed) for fixed in (0.0, 1.0))


def install() -> None:
    for name, instead in (("mean", _MEAN), ("std", _SPREAD)):
        patch("torch", f"Tensor.{name}", instead)
        for package in ("numpy.core", "numpy._core"):
            patch(f"{package}._methods", f"_{name}", instead)
