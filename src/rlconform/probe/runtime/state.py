"""Keeps one case from leaking into the next in a warm probe."""

from __future__ import annotations

import contextlib
import gc
import os
import random
import sys
from typing import Callable, Iterator

#: Asked after each case: is this process unfit for another?
SPENT_CHECKS: list[Callable[[], bool]] = []
#: Called after each case, to take back what it changed in a library.
RESETS: list[Callable[[], None]] = []
#: Variables that a library set once for the life of the process.
LASTING_ENVIRONMENT: dict[str, str] = {}
_MODULES_WORTH_FREEZING = 50
_frozen_modules = 0
#: False where an operation runs as an ordinary program.
serving = False


def unseed() -> None:
    random.seed()
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed()
    if torch := sys.modules.get("torch"):
        torch.seed()


@contextlib.contextmanager
def clean_slate() -> Iterator[None]:
    """Restores the environment and torch's process-wide flags, and unseeds the global generators.

    Twins that have both run a seeded case hold the same generator states. Left so, they would
    make an unseeded training look reproducible.
    """
    environment, torch = dict(os.environ), sys.modules.get("torch")
    deterministic = bool(torch and torch.are_deterministic_algorithms_enabled())
    cudnn_deterministic = bool(torch and torch.backends.cudnn.deterministic)
    cudnn_benchmark = bool(torch and torch.backends.cudnn.benchmark)
    threads, dtype = (torch.get_num_threads(), torch.get_default_dtype()) if torch else (1, None)
    unseed()
    try:
        yield
    finally:
        for reset in RESETS:
            reset()
        os.environ.clear()
        os.environ.update({**environment, **LASTING_ENVIRONMENT})
        if torch := sys.modules.get("torch"):
            if torch.are_deterministic_algorithms_enabled() != deterministic:
                torch.use_deterministic_algorithms(deterministic)  # it imports torch's compiler
            torch.backends.cudnn.deterministic = cudnn_deterministic
            torch.backends.cudnn.benchmark = cudnn_benchmark
            torch.set_num_threads(threads)
            torch.set_default_dtype(dtype or torch.float32)
            torch.set_grad_enabled(True)
            # torch.compile turns this off for the whole process.
            torch.distributions.Distribution.set_default_validate_args(__debug__)


def is_spent() -> bool:
    """Collects a case's garbage, and says whether this process is unfit for another case."""
    global _frozen_modules
    gc.collect()  # releases the case's Ray actors
    if len(sys.modules) > _frozen_modules + _MODULES_WORTH_FREEZING:
        _frozen_modules = len(sys.modules)
        gc.freeze()  # so that later collections skip the objects that the imports made
    return any(check() for check in SPENT_CHECKS)
