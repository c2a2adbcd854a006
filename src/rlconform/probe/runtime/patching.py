"""Changes modules once they are imported, without importing them."""

from __future__ import annotations

import contextlib
import functools
import importlib
import sys
from typing import Any, Callable

_waiting: dict[str, list[Callable[[Any], None]]] = {}


class _Loader:
    def __init__(self, real: Any) -> None:
        self._real = real

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def exec_module(self, module: Any) -> None:
        name = module.__spec__.name
        module.__loader__ = module.__spec__.loader = self._real
        self._real.exec_module(module)
        for change in _waiting.pop(name, ()):
            change(module)


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        for finder in sys.meta_path if name in _waiting else ():
            find = None if finder is _FINDER else getattr(finder, "find_spec", None)
            if spec := find and find(name, path, target):
                spec.loader = spec.loader and _Loader(spec.loader)
                return spec
        return None


_FINDER: Any = _Finder()


def after_import(name: str, change: Callable[[Any], None]) -> None:
    if name in sys.modules:
        change(sys.modules[name])
        return
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
    _waiting.setdefault(name, []).append(change)


def _look_up(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


class _StandIn:
    """Like the built-in function it replaces, it never binds as a method, and pickles by name."""

    def __init__(self, module: str, name: str, real: Any, instead: Callable[..., Any]) -> None:
        with contextlib.suppress(AttributeError):
            functools.update_wrapper(self, real, updated=())
        self._home, self._real, self._instead = (module, name), real, instead

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._instead(self._real, *args, **kwargs)

    def __reduce__(self) -> Any:
        return _look_up, self._home


def replace(module: Any, name: str, instead: Callable[..., Any]) -> None:
    """Calls of the module's function now go to `instead(real, ...)`."""
    if hasattr(module, name):
        setattr(module, name, _StandIn(module.__name__, name, getattr(module, name), instead))


def replace_method(cls: Any, name: str, instead: Callable[..., Any]) -> None:
    """Calls of the method now go to `instead(real, self, ...)`."""
    real = getattr(cls, name)

    @functools.wraps(real)
    def method(*args: Any, **kwargs: Any) -> Any:
        return instead(real, *args, **kwargs)

    setattr(cls, name, method)
