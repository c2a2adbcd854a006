"""Pins what comes from the operating system: generators with no seed, random bytes, process IDs."""

from __future__ import annotations

import ctypes
import gc
import hashlib
import importlib
import itertools
import os
import threading
from collections import Counter
from types import FrameType
from typing import Any, Callable

from ..runtime.patching import after_import, replace, replace_method
from . import global_generators, plan
from .frames import (
    beyond_standard,
    caller_of_gym,
    callers,
    in_gym,
    in_library_import,
    is_call_pinned,
    is_searched,
    module_of,
    nearest_user,
    place,
    whose,
)
from .hooks import patch

_PINNED_PROCESS_ID = 4_194_999  # above any real one, so that a signal sent to it harms nobody
_WATCHED_PER_LINE = 8
_drawn: Counter[str] = Counter()
#: For each suspect's key: how to read its generators' states, and what those were at first.
_undrawn: dict[str, list[tuple[Callable[[], Any], Any]]] = {}
#: `key` is that of the last generator that this thread made with no seed.
_last = threading.local()


def _fixed_bytes(where: Any, count: int) -> bytes:
    """The same in every run, and different for each call from each place."""
    _drawn[repr(where)] += 1
    return hashlib.shake_128(f"{where}{_drawn[repr(where)]}".encode()).digest(count)


def _private_seed(bits: int, call: str) -> int | None:
    """The seed for a generator that was given none, or None where it is left to chance."""
    maker = beyond_standard()
    if maker is None or module_of(maker).startswith("numpy.random"):
        return None
    kind, made, user = "private-generator", place(maker), nearest_user()
    own = whose(maker) == "user"
    if in_gym(maker):
        in_space = any(".spaces." in module_of(frame) for frame in itertools.islice(callers(), 4))
        kind, own = "space" if in_space else "environment", bool(user.file)
        made = caller_of_gym()
    _last.key = key = plan.key_of(kind, made, user)
    holder = type(maker.f_locals["self"]).__name__ if "self" in maker.f_locals else ""
    if not plan.pinned(kind, made, user, own=own, call=call, text=holder):
        return None
    if in_library_import():
        plan.note("undrawn", key)
    return int.from_bytes(_fixed_bytes(key, bits // 8), "little")


def _watch_for_draws(state: Callable[[], Any]) -> None:
    """A generator that nothing draws from is no suspect."""
    if key := vars(_last).pop("key", None):
        plan.note("undrawn", key)
        if len(watched := _undrawn.setdefault(key, [])) < _WATCHED_PER_LINE:
            # A draw during a library's import does not make the generator a suspect.
            watched.append((state, None if in_library_import() else state()))


def _check_draws() -> None:
    for key, watched in list(_undrawn.items()):
        watched[:] = [(state, state() if first is None else first) for state, first in watched]
        if any(state() != first for state, first in watched):
            plan.note("moved", key)
            watched.clear()


def _numpy_entropy(real: Any, bits: int) -> int:
    seed = _private_seed(bits, "numpy")
    return real(bits) if seed is None else seed


def _default_rng(real: Any, *args: Any, **kwargs: Any) -> Any:
    _last.key = None
    generator = real(*args, **kwargs)
    _watch_for_draws(lambda: repr(generator.bit_generator.state))
    return generator


def _python_seed(real: Any, generator: Any, a: Any = None, version: int = 2) -> None:
    _last.key = None
    real(generator, _private_seed(128, "random") if a is None else a, version)
    _watch_for_draws(lambda: importlib.import_module("random").Random.getstate(generator))


def _random_bytes(function: str) -> Callable[..., bytes]:
    def instead(real: Any, count: int, *args: Any, **kwargs: Any) -> bytes:
        caller = beyond_standard()
        if caller and in_gym(caller) and "seed" in caller.f_code.co_name:  # an old Gym
            seed = _private_seed(8 * count, "numpy")
            return real(count) if seed is None else seed.to_bytes(count, "little")
        searched = caller and is_searched(caller) and not _called_by_numpy()
        if caller and searched and is_call_pinned(caller, "os-entropy", function):
            return _fixed_bytes(place(caller), count)
        return real(count, *args, **kwargs)

    return instead


def _called_by_numpy() -> bool:
    frame: FrameType | None = next(callers())
    while frame and whose(frame) in ("standard", "tracer"):
        if frame.f_code is _numpy_entropy.__code__:
            return True
        frame = frame.f_back
    return False


def _process_id(real: Any) -> int:
    caller = next(callers(), None)
    pinned = caller and is_searched(caller) and is_call_pinned(caller, "process-id", "os.getpid")
    return _PINNED_PROCESS_ID if pinned else real()


def _watch_torch(torch: Any) -> None:
    real = torch.Generator.seed

    def seed(generator: Any) -> int:
        caller = beyond_standard()
        if caller is None or module_of(caller) == "torch.random":  # torch.seed() is pinned whole
            return real(generator)
        made, own = place(caller), whose(caller) == "user"
        if not plan.pinned(
            "os-entropy", made, nearest_user(), own=own, call="torch.Generator.seed"
        ):
            return real(generator)
        return generator.manual_seed(int.from_bytes(_fixed_bytes(made, 7), "little")).initial_seed()

    # A C type refuses setattr, and a subclass would end up in the program's pickles.
    gc.get_referents(vars(torch.Generator))[0]["seed"] = seed
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(torch.Generator))


def install() -> None:
    random = importlib.import_module("random")  # first, as it copies os.urandom
    replace_method(random.Random, "seed", _python_seed)
    replace(random, "_urandom", _random_bytes("random._urandom"))
    patch("numpy.random.bit_generator", "randbits", _numpy_entropy)
    patch("numpy.random", "default_rng", _default_rng)
    after_import("torch", _watch_torch)
    for name in ("urandom", "getrandom"):
        replace(os, name, _random_bytes(f"os.{name}"))
    replace(os, "getpid", _process_id)
    global_generators.ALSO_CHECKED.append(_check_draws)
