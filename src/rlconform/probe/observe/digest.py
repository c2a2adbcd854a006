"""Digests that tell two values apart bit for bit."""

from __future__ import annotations

import hashlib
import sys
from collections import Counter
from typing import Any, Iterator, Mapping

import numpy as np


def as_array(value: Any) -> Any:
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        return value.detach().cpu().numpy()
    return np.asarray(value)


def digest(value: Any) -> str:
    """Covers dtype, shape and the bytes in order, of every leaf where the value is nested."""
    if isinstance(value, (Mapping, tuple, list)):
        return hashlib.sha1(repr(sorted(digests(value).items())).encode()).hexdigest()[:16]
    array = as_array(value)
    hashed = hashlib.sha1(f"{array.dtype}{array.shape}".encode())
    if array.dtype == object:  # `repr` would leave out the middle of a large array inside
        held = repr(array.item()) if array.ndim == 0 else digest(array.tolist())
        hashed.update(held.encode())
    else:
        hashed.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8))
    return hashed.hexdigest()[:16]


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, (Mapping, tuple, list)):
        for key, child in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from leaves(child, f"{path}.{key}" if path else str(key))
    else:
        yield path, value


def digests(tensors: Any) -> dict[str, str]:
    return {path: digest(value) for path, value in leaves(tensors)}


def devices(tensors: Any) -> list[str]:
    """Where the torch tensors among these are, as in "cuda:0"."""
    return sorted({str(value.device) for _, value in leaves(tensors) if hasattr(value, "is_cuda")})


class Trace:
    """Events in the order they happened, numbered within their stage."""

    def __init__(self) -> None:
        self.events: list[dict[str, Any]] = []
        self.counts: Counter[str] = Counter()

    def add(self, stage: str, tensors: Any, step: int | None = None) -> None:
        self.counts[stage] += 1
        step = self.counts[stage] if step is None else step
        self.events.append({"stage": stage, "step": step, "tensors": digests(tensors)})
