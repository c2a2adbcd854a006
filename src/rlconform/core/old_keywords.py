"""Lets a caller name an argument as an earlier release did."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

#: Pairs of an argument's old name and its present one.
_RENAMED = (
    ("lab", "probes"),
    ("lane", "file"),
    ("lesson", "env"),
    ("lesson", "environment"),
    ("study", "row"),
    ("trip", "row"),
    ("way", "method"),
)


def takes_old_keywords(function: Callable[P, R]) -> Callable[P, R]:
    """Returns the function itself if none of its arguments has an old name."""
    present = inspect.signature(function).parameters
    renamed = {old: new for old, new in _RENAMED if new in present and old not in present}
    if not renamed:
        return function

    @functools.wraps(function)
    def call(*args: Any, **keywords: Any) -> R:
        __tracebackhide__ = True
        return function(*args, **{renamed.get(key, key): value for key, value in keywords.items()})

    return call
