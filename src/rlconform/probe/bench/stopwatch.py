"""Splits the time of a call among the methods that it goes through."""

from __future__ import annotations

import contextlib
from time import perf_counter
from typing import Any, Callable, Mapping, Sequence, Tuple
from unittest.mock import patch

#: For each part's name, the methods whose time it gets, each as a class and a method's name.
Parts = Mapping[str, Sequence[Tuple[type, str]]]
REST = "bookkeeping"


def split(call: Callable[[], Any], parts: Parts, seconds: float) -> dict[str, float]:
    """Each part's share of the time. Time belongs to the innermost part, or else to `REST`."""
    spent = dict.fromkeys([*parts, REST], 0.0)
    inside, since = [REST], 0.0

    def charge() -> None:
        nonlocal since
        now = perf_counter()
        spent[inside[-1]] += now - since
        since = now

    def timed(name: str, method: Any) -> Any:
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            charge()
            inside.append(name)
            try:
                return method(*args, **kwargs)
            finally:
                charge()
                inside.pop()

        return wrapper

    with contextlib.ExitStack() as patches:
        for name, methods in parts.items():
            for owner, method in methods:
                wrapper = timed(name, getattr(owner, method))
                patches.enter_context(patch.object(owner, method, wrapper))
        start = since = perf_counter()
        call()
        while perf_counter() - start < seconds:
            call()
        charge()
    return {name: part / (since - start) for name, part in spent.items()}
