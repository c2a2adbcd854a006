"""Says which members of an object the walk goes into, and where each one is held."""

from __future__ import annotations

import collections
import contextlib
import functools
import re
from typing import Any, Iterable, Iterator, Tuple

import numpy as np

from ...runtime.named import is_subclass

#: A member's name, and the container and key that it is found under.
Member = Tuple[str, Any, Any]
#: The types of the keys that can stand in a path.
NAMES = (str, int, type(None))
#: Where a torch module keeps its members. They are left out of a path, as in `state_dict`.
_MODULE_TABLES = ("_parameters", "_buffers", "_modules")
_ENVIRONMENTS = {"Env", "VectorEnv", "VecEnv", "BaseEnv", "MultiAgentEnv"}
#: The members of running statistics, as Gymnasium's RunningMeanStd and its copies name them.
_MEAN, _SPREAD, _COUNT = (
    re.compile(rf"(.*_)?({words})", re.IGNORECASE)
    for words in ("means?|mu", "var|variance|std|sigma|m2", "count|n")
)
#: A walk asks this several times for each object.
_is_subclass = functools.lru_cache(maxsize=None)(is_subclass)


def is_torch(value: Any, name: str) -> bool:
    """Whether the value is an instance of torch's class of this name, such as "nn.Module"."""
    kind: Any = type(value)
    return _is_subclass(kind, "torch", name)


class _Slots:
    """Gives the attributes in `__slots__` the interface of a dict."""

    def __init__(self, owner: Any) -> None:
        self._owner = owner

    def __getitem__(self, name: str) -> Any:
        return object.__getattribute__(self._owner, name)

    def __setitem__(self, name: str, value: Any) -> None:
        object.__setattr__(self._owner, name, value)


@functools.lru_cache(maxsize=None)
def _slot_names(kind: type) -> list[str]:
    slotted = [vars(base) for base in kind.__mro__ if "__slots__" in vars(base)]
    found = ((name, type(member).__name__) for table in slotted for name, member in table.items())
    return sorted({name for name, member in found if member == "member_descriptor"})


def _attributes(owner: Any) -> Iterator[Member]:
    fields = getattr(owner, "__dict__", {}) if type(owner).__dictoffset__ else {}
    for table in _MODULE_TABLES if is_torch(owner, "nn.Module") else ():
        yield from ((name, fields[table], name) for name in fields[table])
    yield from ((name, fields, name) for name in sorted(fields) if name not in _MODULE_TABLES)
    slots, kind = _Slots(owner), type(owner)  # type: _Slots, Any
    for name in _slot_names(kind):
        with contextlib.suppress(AttributeError):  # a slot may be empty
            slots[name]
            yield name, slots, name


def members(owner: Any) -> Iterator[Member]:
    if is_torch(owner, "optim.Optimizer"):  # it keeps its state under the parameters themselves
        for number, weight in enumerate(optimised_by(owner)):
            if weight in owner.state:
                yield f"state[{number}]", owner.state, weight
        yield "param_groups", vars(owner), "param_groups"
    elif isinstance(owner, dict):
        for number, key in enumerate(list(owner)):
            yield str(key if isinstance(key, NAMES) else number), owner, key
    elif isinstance(owner, (list, tuple, collections.deque)):
        yield from ((str(number), owner, number) for number in range(len(owner)))
    elif not isinstance(owner, np.ndarray):
        yield from _attributes(owner)


def optimised_by(optimizer: Any) -> list[Any]:
    return [weight for group in optimizer.param_groups for weight in group["params"]]


@functools.lru_cache(maxsize=None)
def _base_names(kind: type) -> frozenset[str]:
    return frozenset(base.__name__ for base in kind.__mro__)


def is_one_of(value: Any, class_names: Iterable[str]) -> bool:
    """Whether its class or a base has one of these names. Nothing has to be imported for that."""
    kind: Any = type(value)
    return not _base_names(kind).isdisjoint(class_names)


def is_environment(value: Any) -> bool:
    return is_one_of(value, _ENVIRONMENTS)


def is_statistics(value: Any) -> bool:
    """Whether it has attributes that are named like a mean and like a variance."""
    names = [name for name, _, _ in _attributes(value)]
    return all(any(map(pattern.fullmatch, names)) for pattern in (_MEAN, _SPREAD))


def lasting_members(env: Any) -> Iterator[Member]:
    """An environment's inner environments, and the running statistics of a normalising wrapper.

    All else belongs to the episode under way, which no checkpoint claims to hold.
    """
    found = list(_attributes(env))
    is_wrapper = any(is_environment(container[key]) for _, container, key in found)
    normalises = is_wrapper and is_statistics(env)
    for name, container, key in found:
        held = container[key]
        items = list(held.values()) if isinstance(held, dict) else held
        # A collection is judged by its first item.
        first = items[:1] if isinstance(items, (list, tuple)) else [held]
        is_statistic = normalises and any(p.fullmatch(name) for p in (_MEAN, _SPREAD, _COUNT))
        if is_statistic or any(
            is_environment(item) or (is_wrapper and is_statistics(item)) for item in first
        ):
            yield name, container, key
