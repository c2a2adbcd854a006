"""Spaces in plain values, and the leaves of nested ones."""

from __future__ import annotations

from typing import Any, Callable, Dict, Iterator, Mapping, TypedDict

#: A library's or a user's own settings. Their keys are not ours to declare.
Settings = Dict[str, Any]


class Space(TypedDict, total=False):
    """A Gymnasium space in plain values."""

    kind: str
    #: A Dict's members by name, or a Tuple's in a list.
    spaces: Any
    shape: list[int]
    dtype: str
    #: Each is a number, or nested lists of numbers.
    low: Any
    high: Any
    n: Any
    start: Any
    #: What a Sequence, a Graph or a OneOf is made of, and the options of these and of a Text.
    of: Any
    options: Settings
    #: What the user says that it is. See layouts.py.
    layout: str


def leaves(
    node: Any, members: Callable[[Any], Any] = lambda node: node, keys: tuple[Any, ...] = ()
) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each leaf with the keys that lead to it. `members` gives a branch's mapping or sequence."""
    inside = members(node)
    if not isinstance(inside, (Mapping, tuple, list)):
        yield keys, node
        return
    for key, child in inside.items() if isinstance(inside, Mapping) else enumerate(inside):
        yield from leaves(child, members, (*keys, key))
