"""Checksums of tensors, arrays and plain values."""

from __future__ import annotations

import ctypes
import operator
import sys
from typing import Any, Iterable
from zlib import crc32

from . import plan
from .checksum import LARGE_BYTES, checksum

#: The process's memory, from address 1. `Tensor.numpy()` is slower, and it would forbid the
#: program to resize the tensor ever after.
_MEMORY = memoryview((ctypes.c_char * (sys.maxsize - 1)).from_address(1))
#: The types whose bytes can be read directly: `Tensor` and `Parameter`, once torch is imported.
PLAIN_TENSORS: set[type] = set()
_ADDRESS, _SIZE = operator.methodcaller("data_ptr"), operator.attrgetter("nbytes")


def dense_copy(tensor: Any) -> Any:
    """The values as a plain tensor on the CPU, or None for a tensor that holds none."""
    torch = sys.modules["torch"]
    try:
        tensor = tensor.detach()
        if hasattr(tensor, "to_local"):
            tensor = tensor.to_local()
        if tensor.is_quantized:
            tensor = tensor.int_repr()
        elif tensor.layout != torch.strided:
            tensor = tensor.to_dense()
        if tensor.numel() and tensor.data_ptr() <= tensor.storage_offset() * tensor.element_size():
            return None  # its storage is missing, or has been freed
        copy = tensor.cpu().clone(memory_format=torch.contiguous_format)
        return copy if copy.data_ptr() or not copy.numel() else None
    except Exception:  # each kind of tensor without storage raises an error of its own
        return None


def _unusual_tensor(tensor: Any) -> int:
    if tensor is None:
        return 0
    copy = dense_copy(tensor)
    if copy is None:
        plan.note("unreadable")
        return 0
    start, size = copy.data_ptr() - 1, copy.numel() * copy.element_size()
    return checksum(_MEMORY[start : start + size], size) if size else 0


def tensor_digests(tensors: Iterable[Any]) -> tuple[int, ...]:
    """This runs twice for each optimizer step, so the usual case makes few calls."""
    found = []
    for tensor in tensors:
        try:
            plain = type(tensor) in PLAIN_TENSORS and tensor.is_cpu and tensor.is_contiguous()
            start = tensor.data_ptr() - 1 if plain and not tensor.storage_offset() else -1
        except (RuntimeError, AttributeError):  # no storage, or an old torch
            start = -1
        if start < 0:
            found.append(_unusual_tensor(tensor))
        elif (size := tensor.nbytes) < LARGE_BYTES:
            found.append(crc32(_MEMORY[start : start + size]))
        else:
            alive = tensor.detach()  # another thread may replace the tensor's data meanwhile
            found.append(checksum(_MEMORY[start : start + size], size))
            del alive
    return tuple(found)


class SteadyTensors:
    """Digests small tensors that stay where they are, such as weights, with no loop in Python."""

    def __init__(self) -> None:
        self._places: list[tuple[int, int]] = []
        self._blocks: list[memoryview] | None = None

    def of(self, tensors: list[Any]) -> tuple[int, ...]:
        try:
            places = list(zip(map(_ADDRESS, tensors), map(_SIZE, tensors)))
            if places != self._places:
                self._places, self._blocks = places, None
                if all(map(_is_small_and_plain, tensors)):
                    self._blocks = [_MEMORY[at - 1 : at - 1 + size] for at, size in places]
        except (RuntimeError, AttributeError, ValueError):  # no storage, or an old torch
            self._places, self._blocks = [], None
        return tensor_digests(tensors) if self._blocks is None else tuple(map(crc32, self._blocks))


def _is_small_and_plain(tensor: Any) -> bool:
    plain = type(tensor) in PLAIN_TENSORS and tensor.is_cpu and tensor.is_contiguous()
    return (
        plain and tensor.data_ptr() > tensor.storage_offset() == 0 and tensor.nbytes < LARGE_BYTES
    )


def is_tensor(value: Any) -> bool:
    return bool(PLAIN_TENSORS) and isinstance(value, sys.modules["torch"].Tensor)


def as_array(value: Any) -> Any:
    """A NumPy array with the value's numbers, or None for what is no array or number."""
    numpy = sys.modules.get("numpy")
    if numpy is None or not (hasattr(value, "__array__") or isinstance(value, (int, float))):
        return None
    try:
        array = dense_copy(value).double().numpy() if is_tensor(value) else numpy.asarray(value)
    except Exception:  # a value that JAX or torch is only tracing has no numbers
        return None
    return array


def digest(value: Any) -> str:
    kind = type(value)
    if kind is float or kind is bool or kind is int or value is None:
        return repr(value)
    if kind.__name__ != "ndarray":
        if is_tensor(value):
            return f"{tensor_digests([value])[0]:x}"
        if isinstance(value, (str, bytes, int, float)):
            return f"{crc32(ascii(value).encode()):x}"
        if (value := as_array(value)) is None:
            plan.note("opaque", kind.__name__)  # its repr may hold its address
            return kind.__name__
    if value.dtype.hasobject:
        parts = leaves("", value.tolist(), {}).values()
        return f"{crc32(' '.join(map(digest, parts)).encode()):x}"
    if (size := value.nbytes) < LARGE_BYTES:
        return f"{crc32(value.tobytes()):x}"
    return f"{checksum(value.ravel().view('u1'), size):x}"


def leaves(name: str, value: Any, found: dict[str, Any]) -> dict[str, Any]:
    """Adds the value's parts to `found`. This runs on every step, where generators cost much."""
    if not isinstance(value, (dict, tuple, list)):
        found[name] = value
    elif isinstance(value, dict):
        for key in sorted(value, key=str):
            leaves(f"{name}.{' '.join(str(key).split())}", value[key], found)
    else:
        for index, item in enumerate(value):
            leaves(f"{name}.{index}", item, found)
    return found


def fields(values: dict[str, Any]) -> str:
    return "\t".join([f"{name}={digest(value)}" for name, value in values.items()])
