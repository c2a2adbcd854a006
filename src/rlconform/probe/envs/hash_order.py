"""Finds the groups of names that an environment may iterate over in the order of their hashes."""

from __future__ import annotations

import inspect
import sys
from types import CodeType
from typing import Any, Iterator

_MOST_GROUPS = 12


def _constants(code: CodeType) -> Iterator[Any]:
    yield [value for value in code.co_consts[1:] if isinstance(value, str)]  # as in {"a", "b"}
    for value in code.co_consts:
        yield from _constants(value) if isinstance(value, CodeType) else [value]


def names_held(env: Any) -> list[list[str]]:
    """The collections of strings in the environment, its class or its module. Sets come first."""
    env = getattr(env, "unwrapped", env)
    module = sys.modules.get(type(env).__module__)
    held = [
        value
        for owner in (env, type(env), module)
        for name, value in getattr(owner, "__dict__", {}).items()
        if not name.startswith("__") or inspect.isfunction(value)
    ]
    for function in filter(inspect.isfunction, list(held)):
        held += _constants(function.__code__)
    spaces = [getattr(env, name, None) for name in ("observation_space", "action_space")]
    held += [getattr(space, "spaces", None) for space in spaces]
    held.sort(key=lambda value: not isinstance(value, (set, frozenset)))
    groups = [
        tuple(sorted(set(value)))
        for value in held
        if isinstance(value, (set, frozenset, dict, list, tuple))
        and len(value) > 1
        and all(isinstance(name, str) for name in value)
    ]
    return [list(group) for group in dict.fromkeys(groups)][:_MOST_GROUPS]
