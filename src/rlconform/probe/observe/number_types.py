"""The types in which people report a number."""

from __future__ import annotations

import importlib
from typing import Any, Callable

from ..runtime.exceptions import needing_packages

#: For each kind, the module that makes it, and how.
_KINDS: dict[str, tuple[str, Callable[[Any, float], object]]] = {
    "float": ("builtins", lambda _, value: value),
    "numpy_float32": ("numpy", lambda np, value: np.float32(value)),
    "numpy_float16": ("numpy", lambda np, value: np.float16(value)),
    "numpy_0d_array": ("numpy", lambda np, value: np.array(value)),
    "torch_tensor": ("torch", lambda torch, value: torch.tensor(value)),
}


def held_as(kind: str, value: float) -> object:
    module, make = _KINDS[kind]
    with needing_packages(f"a {kind}"):
        return make(importlib.import_module(module), value)
