"""Digests that tell two values apart bit for bit."""

from __future__ import annotations

import functools
import hashlib
import sys
from collections import Counter
from typing import Any, Mapping

import numpy as np

from ..protocol import Event, leaves
from ..runtime.devices import name_of


def as_array(value: Any) -> Any:
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        return value.detach().cpu().numpy()
    # NumPy cannot read tensors on a GPU, and RLlib's restore may put Adam's betas there.
    if isinstance(value, tuple):
        return np.asarray([as_array(member) for member in value])
    return np.asarray(value)


#: Cached, because NumPy takes longer to name a dtype than SHA-1 takes for a small tensor.
_dtype_name = functools.lru_cache(maxsize=None)(str)


def digest(value: Any) -> str:
    """Covers dtype, shape and the bytes in order, of every leaf where the value is nested."""
    if isinstance(value, (Mapping, tuple, list)):
        return hashlib.sha1(repr(sorted(digests(value).items())).encode()).hexdigest()[:16]
    array = as_array(value)
    hashed = hashlib.sha1(f"{_dtype_name(array.dtype)}{array.shape}".encode())
    if array.dtype == object:  # `repr` would leave out the middle of a large array inside
        held = repr(array.item()) if array.ndim == 0 else digest(array.tolist())
        hashed.update(held.encode())
    else:
        hashed.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8))
    return hashed.hexdigest()[:16]


def by_name(tensors: Any) -> dict[str, Any]:
    """The leaves of nested tensors, each under its keys joined by dots."""
    return {".".join(map(str, keys)): value for keys, value in leaves(tensors)}


def digests(tensors: Any) -> dict[str, str]:
    return {name: digest(value) for name, value in by_name(tensors).items()}


def nan_in(tensors: Any) -> str:
    """The name of the first tensor that holds a NaN. Empty if there is none."""
    arrays = ((name, as_array(value)) for name, value in by_name(tensors).items())
    # Not `a != a`, which reads each number twice: a learner thread may write it in between.
    return next((name for name, a in arrays if a.dtype.kind == "f" and np.isnan(a).any()), "")


def devices(tensors: Any) -> list[str]:
    """Where the torch tensors among these are, as in "cuda:0"."""
    return sorted(
        {name_of(value.device) for _, value in leaves(tensors) if hasattr(value, "is_cuda")}
    )


class Trace:
    """Events in the order they happened, numbered within their stage."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self.counts: Counter[str] = Counter()

    def add(self, stage: str, tensors: Any, step: int | None = None) -> None:
        self.add_digests(stage, digests(tensors), step)

    def add_digests(self, stage: str, tensors: dict[str, str], step: int | None = None) -> None:
        self.counts[stage] += 1
        step = self.counts[stage] if step is None else step
        self.events.append({"stage": stage, "step": step, "tensors": tensors})
