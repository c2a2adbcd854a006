"""Changes modules once they are imported, without importing them."""

from __future__ import annotations

import contextlib
import functools
import operator
import sys
import types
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


def _never() -> bool:
    return False


#: Whether torch.compile is reading the code. It cannot follow the tracer, so it gets the originals.
is_compiling: Callable[[], bool] = _never
#: Whether it must make one graph of that code, so that it cannot stop to let the tracer record.
wants_one_graph: Callable[[], bool] = _never
#: Whether the program has called torch.compile at all.
compiler_in_use = False


class _StandIn:
    """Like the built-in function it replaces, it never binds as a method, and pickles by name."""

    def __init__(self, module: str, name: str, real: Any, instead: Callable[..., Any]) -> None:
        with contextlib.suppress(AttributeError):
            functools.update_wrapper(self, real, updated=())
        self.__module__, self._name, self._real, self._instead = module, name, real, instead

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if is_compiling():
            return self._real(*args, **kwargs)
        return self._instead(self._real, *args, **kwargs)

    def __reduce__(self) -> Any:
        return self._name


def replace(module: Any, name: str, instead: Callable[..., Any]) -> None:
    """Calls of the module's function now go to `instead(real, ...)`."""
    if hasattr(module, name):
        setattr(module, name, _StandIn(module.__name__, name, getattr(module, name), instead))


def replace_method(cls: Any, name: str, instead: Callable[..., Any]) -> None:
    """Calls of a library's method now go to `instead(real, self, ...)`."""
    real = getattr(cls, name)

    @functools.wraps(real)
    def method(*args: Any, **kwargs: Any) -> Any:
        if is_compiling():
            return real(*args, **kwargs)
        return instead(real, *args, **kwargs)

    setattr(cls, name, method)


class WatchedMethod:
    """Replaces a method of a class that may be pickled by value. It pickles as the original."""

    def __init__(self, real: Any, instead: Callable[..., Any]) -> None:
        functools.update_wrapper(self, real)
        self._real, self._instead = real, instead

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is not None and is_compiling() and wants_one_graph():
            return functools.partial(self._real, instance)
        return self if instance is None else types.MethodType(self, instance)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if is_compiling() and wants_one_graph():
            return self._real(*args, **kwargs)
        return self._instead(self._real, *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_real"), name)

    def __reduce__(self) -> Any:
        return operator.getitem, ((self._real,), 0)


def watch_method(cls: Any, name: str, instead: Callable[..., Any]) -> None:
    """Like `replace_method`, for any class. The class that defines the method is changed, once."""
    home = next((base for base in cls.__mro__ if name in vars(base)), None)
    real: Any = vars(home)[name] if home else None
    binds = callable(real) and hasattr(real, "__get__")
    if binds and not isinstance(real, (WatchedMethod, staticmethod)):
        with contextlib.suppress(TypeError):  # a compiled class cannot be changed
            setattr(home, name, WatchedMethod(real, instead))
