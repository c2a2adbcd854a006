"""Ways to hook into other code that the tracer and both parts of the audit share."""

from __future__ import annotations

import contextlib
import importlib
import os
from typing import Any, Callable

from ..runtime.patching import after_import, replace, replace_method, watch_method


def patch(module: str, name: str, instead: Callable[..., Any]) -> None:
    """Replaces a "function" or a "Class.method" once the module is imported, if it has one."""
    cls, _, function = name.rpartition(".")

    def change(loaded: Any) -> None:
        if not cls:
            replace(loaded, function, instead)
            return
        with contextlib.suppress(AttributeError):  # not every version has it
            replace_method(getattr(loaded, cls), function, instead)

    after_import(module, change)


def patch_os(name: str, instead: Callable[..., Any]) -> None:
    """`shutil` and others look in `os.supports_*` to see whether a function takes descriptors."""
    real = getattr(os, name, None)
    replace(os, name, instead)
    for functions in (os.supports_fd, os.supports_dir_fd):
        if real in functions:
            functions.add(getattr(os, name))


def on_new_instance(cls: type, made: Callable[[Any], Any]) -> None:
    """`made` gets each instance once `cls` has initialised it."""

    def initialise(real: Any, instance: Any, /, *args: Any, **kwargs: Any) -> None:
        real(instance, *args, **kwargs)
        made(instance)

    for name in ("__init__", "__setstate__"):  # a copy, or a loaded object, skips the first
        replace_method(cls, name, initialise)


def watch_optimizers(made: Callable[[Any], Any], step: Callable[..., Any]) -> None:
    """`made` gets each new optimizer of torch, and its steps go to `step(real, optimizer, ...)`."""

    def watch(optimizer: Any) -> None:
        watch_method(type(optimizer), "step", step)
        made(optimizer)

    on_new_instance(importlib.import_module("torch.optim").Optimizer, watch)
