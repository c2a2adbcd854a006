"""Pins CUDA's three sources of variation, and names a kernel that has no deterministic form."""

from __future__ import annotations

import inspect
import os
import re
import warnings
from typing import Any

from ..runtime import patching
from ..runtime.patching import after_import, replace
from . import plan
from .frames import callers, module_of, nearest_user

#: Attention kernels warn in other words than the rest.
_NO_FORM = r"(.+?) (does not have a deterministic implementation|defaults to a non-deterministic)"
_WORKSPACE = "CUBLAS_WORKSPACE_CONFIG"
#: With `warn_only` these stay non-deterministic, so the pin leaves attention its plain kernel.
_ATTENTION = ("enable_flash_sdp", "enable_mem_efficient_sdp", "enable_cudnn_sdp")


def _is_pinned(kind: str) -> bool:
    return plan.pinned(kind, plan.Place(), key=kind, own=True)


def pin_kernels(torch: Any) -> None:
    """Turn on deterministic kernels, unless the program already insists on them."""
    switch = getattr(torch, "use_deterministic_algorithms", None)
    lenient = getattr(torch, "is_deterministic_algorithms_warn_only_enabled", bool)
    if switch is None or (torch.are_deterministic_algorithms_enabled() and not lenient()):
        return
    if not _is_pinned("cuda-kernel"):
        return
    if "warn_only" in inspect.signature(switch).parameters:
        switch(True, warn_only=True)
    else:  # an old torch raises an error that names the operation
        switch(True)
    for name in _ATTENTION:
        getattr(torch.backends.cuda, name, bool)(False)
    # The switch also fills `empty` with NaN, which would pin uninitialised memory as well.
    if settings := getattr(torch.utils, "deterministic", None):
        settings.fill_uninitialized_memory = False
    warnings.filterwarnings("default", _NO_FORM)


def _watch_torch(torch: Any) -> None:
    def before_forward(module: Any, inputs: Any) -> None:
        if patching.is_compiling():
            return
        if torch.backends.cudnn.benchmark and _is_pinned("cudnn-benchmark"):
            torch.backends.cudnn.benchmark = False

    def starting(real: Any) -> None:
        if not torch.cuda.is_initialized() and torch.cuda.is_available():
            if _WORKSPACE not in os.environ and _is_pinned("cublas-workspace"):
                os.environ[_WORKSPACE] = ":4096:8"
            pin_kernels(torch)
            torch.nn.modules.module.register_module_forward_pre_hook(before_forward)
        real()

    replace(torch.cuda, "_lazy_init", starting)


def _warned(real: Any, message: Any, *args: Any, **kwargs: Any) -> None:
    if found := re.match(_NO_FORM, str(message)):
        backward = any(module_of(frame).startswith("torch.autograd") for frame in callers())
        operation = found[1] + (", in the backward pass," if backward else "")
        plan.note("no deterministic form", operation, made=nearest_user())
    real(message, *args, **kwargs)


def install() -> None:
    after_import("torch", _watch_torch)
    replace(warnings, "showwarning", _warned)
