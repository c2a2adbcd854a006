"""Fills uninitialised memory with zeros when it is pinned, and with ones when it is released."""

from __future__ import annotations

import contextlib
import importlib
import linecache
from typing import Any

from ..runtime.patching import after_import, replace, replace_method
from . import plan
from .frames import user_caller

#: Larger blocks come fresh from the system, as zeros, and filling them would commit their memory.
_MOST_ELEMENTS = 8_000_000


def _line_calls_empty(caller: plan.Place) -> bool:
    """Compiled code has no frame, so its own calls of `empty` seem to come from the user's line."""
    line = linecache.getline(caller.file or "", caller.line or 0)
    return "empty" in line or not line


def _empty(real: Any, *args: Any, **kwargs: Any) -> Any:
    block = real(*args, **kwargs)
    if (caller := user_caller()) and _line_calls_empty(caller):
        tensor = hasattr(block, "numel")
        if (block.numel() if tensor else block.size) <= _MOST_ELEMENTS:
            value = int(not plan.pinned("uninitialised-memory", caller, own=True))
            if tensor:
                with contextlib.suppress(RuntimeError):  # it may have no storage
                    block.data.fill_(value)
            elif block.dtype.kind in "fiub":
                block.fill(value)
    return block


def _watch(library: Any) -> None:
    for name in ("empty", "empty_like"):
        replace(library, name, _empty)


def _watch_torch(torch: Any) -> None:
    with contextlib.suppress(ImportError, AttributeError):
        # torch remembers, by identity, which functions a default device applies to.
        importlib.import_module("torch.utils._device")._device_constructors()
    _watch(torch)
    for name in ("empty", "empty_like"):  # TorchScript knows its operators by identity too
        torch.jit._builtins._register_builtin(getattr(torch, name), f"aten::{name}")
    replace_method(torch.Tensor, "new_empty", _empty)


def _watch_compiler(dynamo: Any) -> None:
    """torch.compile listed the stand-ins as torch's operators, and is handed the originals."""
    for name in ("empty", "empty_like"):
        function = getattr(importlib.import_module("torch"), name)
        dynamo.allow_in_graph(getattr(function, "__wrapped__", function))


def install() -> None:
    after_import("torch._dynamo", _watch_compiler)
    after_import("numpy", _watch)
    after_import("torch", _watch_torch)
