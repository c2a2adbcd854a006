"""Controls the order of the folder listings that the user's own code asks for."""

from __future__ import annotations

from typing import Any, Iterator

from . import plan
from .frames import beyond_standard, place, whose
from .hooks import patch_os


class _Entries:
    """What `os.scandir` returns, over a list."""

    def __init__(self, entries: list[Any]) -> None:
        self._entries = iter(entries)

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        return next(self._entries)

    def __enter__(self) -> _Entries:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._entries = iter(())


def _listing(real: Any, *args: Any, **kwargs: Any) -> Any:
    listed, caller = real(*args, **kwargs), beyond_standard()
    if not caller or whose(caller) != "user":
        return listed
    entries = list(listed)
    if not plan.PINNING:
        entries.reverse()
    elif len(entries) > 1:
        pinned = plan.pinned("listing-order", place(caller), own=True)
        entries.sort(key=lambda entry: getattr(entry, "name", entry), reverse=not pinned)
    return entries if isinstance(listed, list) else _Entries(entries)


def install() -> None:
    for name in ("listdir", "scandir") if plan.PINNING or plan.REVERSE_LISTINGS else ():
        patch_os(name, _listing)
