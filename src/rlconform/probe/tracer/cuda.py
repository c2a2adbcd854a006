"""Pins CUDA's three sources of variation, and names a kernel that has no deterministic form."""

from __future__ import annotations

import os
import warnings
from typing import Any

from ..runtime.patching import after_import, replace
from . import plan
from .frames import nearest_user

_NO_FORM = " does not have a deterministic implementation"
_WORKSPACE = "CUBLAS_WORKSPACE_CONFIG"


def _held(kind: str) -> bool:
    return plan.pinned(kind, plan.Place(), key=kind)


def _watch_torch(torch: Any) -> None:
    def before_forward(module: Any, inputs: Any) -> None:
        if torch.backends.cudnn.benchmark and _held("cudnn-benchmark"):
            torch.backends.cudnn.benchmark = False

    def starting(real: Any) -> None:
        if not torch.cuda.is_initialized() and torch.cuda.is_available():
            if _WORKSPACE not in os.environ and _held("cublas-workspace"):
                os.environ[_WORKSPACE] = ":4096:8"
            if not torch.are_deterministic_algorithms_enabled() and _held("cuda-kernel"):
                torch.use_deterministic_algorithms(True, warn_only=True)
            torch.nn.modules.module.register_module_forward_pre_hook(before_forward)
        real()

    replace(torch.cuda, "_lazy_init", starting)


def _warned(real: Any, message: Any, *args: Any, **kwargs: Any) -> None:
    operation, found, _ = str(message).partition(_NO_FORM)
    if found:
        plan.note("no deterministic form", operation, at=nearest_user())
    real(message, *args, **kwargs)


def install() -> None:
    after_import("torch", _watch_torch)
    replace(warnings, "showwarning", _warned)
