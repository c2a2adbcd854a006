"""Groups items and drops repeats, in the order in which they first appear."""

from collections.abc import Callable, Iterable
from typing import TypeVar

_Item = TypeVar("_Item")
_Key = TypeVar("_Key")


def grouped(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    groups: dict[_Key, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def distinct(texts: Iterable[str]) -> list[str]:
    """Empty texts are left out."""
    return list(dict.fromkeys(filter(None, texts)))
