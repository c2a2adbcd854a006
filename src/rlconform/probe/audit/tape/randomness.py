"""Gives all twins the same random numbers, also where the script sets no seed."""

from __future__ import annotations

import functools
import linecache
import re
import sys
from typing import Any

from ...runtime.patching import after_import, replace
from ...tracer import clocks, entropy, plan
from . import twin

_EXPLORES = re.compile(r"(eps|explor).*[<>]|[<>].*(eps|explor)", re.IGNORECASE)


@functools.lru_cache(maxsize=None)
def _decides_to_explore(file: str, line: int) -> bool:
    return bool(_EXPLORES.search(linecache.getline(file, line)))


def _uniform(real: Any, *args: Any, **kwargs: Any) -> Any:
    """Epsilon starts near 1, which hides the policy from the twins that compare actions."""
    drawn = real(*args, **kwargs)
    if twin.joined() and twin.settings.prefers:
        caller = sys._getframe(2)
        if _decides_to_explore(caller.f_code.co_filename, caller.f_lineno):
            return drawn + ((drawn > 0.5) & (drawn < 1)) * (1 - drawn)
    return drawn


def _watch(names: tuple[str, ...], generator: Any) -> None:
    generator.seed(plan.PINNED_SEED)
    for name in names:
        replace(generator, name, _uniform)


def _watch_torch(torch: Any) -> None:
    torch.default_generator.manual_seed(plan.PINNED_SEED)
    torch.cuda.manual_seed_all(plan.PINNED_SEED)
    replace(torch, "rand", _uniform)


def install() -> None:
    entropy.install()
    clocks.install()
    after_import("random", functools.partial(_watch, ("random", "uniform")))
    names = ("random", "uniform", "rand", "random_sample")
    after_import("numpy.random", functools.partial(_watch, names))
    after_import("torch", _watch_torch)
