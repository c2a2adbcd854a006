"""Pins what comes from the operating system: generators with no seed, random bytes, process IDs."""

from __future__ import annotations

import hashlib
import importlib
import os
from collections import Counter
from types import FrameType
from typing import Any

from ..runtime.patching import after_import, replace, replace_method
from . import plan
from .frames import (
    beyond_standard,
    callers,
    in_library_import,
    nearest_user,
    place,
    user_caller,
    whose,
)

_PINNED_PROCESS_ID = 4_194_999  # above any real one, so that a signal sent to it harms nobody
_drawn: Counter[str] = Counter()


def _fixed_bytes(where: Any, count: int) -> bytes:
    """The same in every run, and different for each call from each place."""
    _drawn[repr(where)] += 1
    return hashlib.shake_128(f"{where}{_drawn[repr(where)]}".encode()).digest(count)


def _in_gym(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).partition(".")[0] in ("gym", "gymnasium")


def _private_seed(bits: int) -> int | None:
    """The seed for a generator that was given none, or None where it is left to chance."""
    maker = beyond_standard()
    if maker is None or str(maker.f_globals.get("__name__")).startswith("numpy.random"):
        return None
    kind, user = "private-generator", nearest_user()
    made = place(maker)
    if _in_gym(maker):
        chain = [frame for frame, _ in zip(callers(), range(4))]
        in_space = any(".spaces." in str(frame.f_globals.get("__name__")) for frame in chain)
        kind = "space" if in_space else "environment"
        made = user if user.file else place(next((f for f in callers() if not _in_gym(f)), None))
    if not plan.pinned(kind, made, user, likely=not in_library_import()):
        return None
    return int.from_bytes(_fixed_bytes((kind, made, user), bits // 8), "little")


def _numpy_entropy(real: Any, bits: int) -> int:
    seed = _private_seed(bits)
    return real(bits) if seed is None else seed


def _python_seed(real: Any, generator: Any, a: Any = None, version: int = 2) -> None:
    real(generator, _private_seed(128) if a is None else a, version)


def _random_bytes(real: Any, count: int) -> bytes:
    """A library's random bytes are IDs and keys, and stay random unless it is making a seed."""
    caller = beyond_standard()
    if (
        caller and _in_gym(caller) and "seed" in caller.f_code.co_name
    ):  # Gym before NumPy's Generator
        seed = _private_seed(8 * count)
        return real(count) if seed is None else seed.to_bytes(count, "little")
    users = caller and whose(caller) == "user" and not _called_by_numpy()
    if users and plan.pinned("os-entropy", place(caller)):
        return _fixed_bytes(place(caller), count)
    return real(count)


def _called_by_numpy() -> bool:
    frame: FrameType | None = next(callers())
    while frame and whose(frame) != "user":
        if frame.f_code is _numpy_entropy.__code__:
            return True
        frame = frame.f_back
    return False


def _process_id(real: Any) -> int:
    caller = user_caller()
    return _PINNED_PROCESS_ID if caller and plan.pinned("process-id", caller) else real()


def _watch_python(random: Any) -> None:
    replace_method(random.Random, "seed", _python_seed)
    replace(random, "_urandom", _random_bytes)


def install() -> None:
    _watch_python(importlib.import_module("random"))  # first, as it copies os.urandom
    after_import("numpy.random.bit_generator", lambda m: replace(m, "randbits", _numpy_entropy))
    replace(os, "urandom", _random_bytes)
    replace(os, "getpid", _process_id)
