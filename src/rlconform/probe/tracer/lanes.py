"""Writes the trace. A lane is a file of records whose order does not depend on scheduling.

A record is one line: the time, the stage, the step, and `name=digest` for each value, with tabs
between them. The main thread of a first process has one lane; elsewhere each object has its own.
"""

from __future__ import annotations

import atexit
import itertools
import os
import sys
import threading
import zlib
from time import time
from typing import Any, Callable

from . import plan

try:
    from xxhash import xxh3_64_intdigest as _checksum  # type: ignore[import-not-found,unused-ignore]
except ImportError:
    _checksum = zlib.crc32

_BUFFERED_RECORDS = 64
_process_id = os.getpid
_numbers = itertools.count()
_lanes: dict[int, Lane] = {}
#: Called after each record with the lane, the stage and the values.
WATCHERS: list[Callable[[Lane, str, dict[str, Any]], None]] = []
_is_child = "RLCONFORM_PARENT" in os.environ


def as_array(value: Any) -> Any:
    """A NumPy array with the value's bytes, or None for what is no array or number."""
    numpy, torch = sys.modules.get("numpy"), sys.modules.get("torch")
    if numpy and isinstance(value, (numpy.ndarray, numpy.generic, int, float)):
        array = numpy.asarray(value)
        return None if array.dtype.hasobject else array
    if torch and isinstance(value, torch.Tensor):
        try:
            return value.detach().numpy()
        except (TypeError, RuntimeError):  # on a GPU, sparse, or of a dtype that NumPy lacks
            if getattr(value, "is_meta", False) or torch.nn.parameter.is_lazy(value):
                return None
            dense = (value.to_dense() if value.is_sparse else value).detach().cpu()
            return (dense.float() if dense.dtype == torch.bfloat16 else dense).numpy()
    return None


_layouts: dict[Any, str] = {}


def digest(value: Any) -> str:
    """Covers dtype, shape and the bytes in order."""
    kind = type(value)
    if kind in (int, float, bool) or value is None:
        return repr(value)
    array = as_array(value)
    if array is None:  # an unknown object's repr may hold its address
        return f"{zlib.crc32(value.encode(errors='replace')):x}" if kind is str else kind.__name__
    layout = _layouts.get(key := (array.dtype, array.shape))
    if layout is None:
        layout = f"{zlib.crc32(repr(key).encode()) & 0xFFFF:04x}"
        if len(_layouts) < 1000:
            _layouts[key] = layout
    return f"{layout}{_checksum(array if array.flags.c_contiguous else array.tobytes()):x}"


def leaves(name: str, value: Any, found: dict[str, Any]) -> dict[str, Any]:
    """Adds the value's parts to `found`. This runs on every step, where generators cost much."""
    if isinstance(value, dict):
        for key in sorted(value, key=str):
            leaves(f"{name}.{' '.join(str(key).split())}", value[key], found)
    elif isinstance(value, (tuple, list)):
        for index, item in enumerate(value):
            leaves(f"{name}.{index}", item, found)
    else:
        found[name] = value
    return found


class Lane:
    def __init__(self, *, root: bool) -> None:
        self.name = f"{'root' if root else 'side'}-{_process_id()}-{next(_numbers)}-{time():.6f}"
        self.root = root
        self.records = 0
        self.steps: dict[str, int] = {}
        self._waiting: list[str] = []

    def add(self, stage: str, values: dict[str, Any], flush: bool = False) -> None:
        step = self.steps[stage] = self.steps.get(stage, 0) + 1
        fields = "\t".join([f"{name}={digest(value)}" for name, value in values.items()])
        self._waiting.append(f"{time():.6f}\t{stage}\t{step}\t{fields}\n")
        self.records += 1
        for watch in WATCHERS:
            watch(self, stage, values)
        # A child may end with no chance to clean up, so it holds nothing back.
        if flush or not self.root or step == 1 or len(self._waiting) >= _BUFFERED_RECORDS:
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            text, self._waiting = "".join(self._waiting), []
            plan.append(f"{self.name}.lane", text)


def lane_of(subject: object, *, anew: bool = False) -> Lane:
    """With `anew`, a worker begins a lane: chance decides who gets which seeded task."""
    on_main = threading.get_ident() == threading.main_thread().ident
    root = on_main and not _is_child
    key = 0 if root else id(subject)
    if key not in _lanes or (anew and not root):
        _lanes[key] = Lane(root=root)
    return _lanes[key]


def _forget_parent() -> None:
    global _is_child
    _is_child = True
    _lanes.clear()


def flush_all() -> None:
    for lane in list(_lanes.values()):
        lane.flush()


def install() -> None:
    atexit.register(flush_all)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_forget_parent)
    os.environ["RLCONFORM_PARENT"] = "1"
