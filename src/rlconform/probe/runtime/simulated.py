"""A device that computes on the CPU, and refuses what a GPU refuses.

A tensor is on it if its storage has a marking attribute, so views and parameters are on it too. A
torch function mode moves tensors, marks results, and raises an error where devices are mixed. It
leaves nothing behind, so a probe can go on with cases on the CPU.
"""

from __future__ import annotations

import contextlib
import threading
from typing import Any, Callable, Iterator
from unittest.mock import patch

import torch
from torch.overrides import TorchFunctionMode

from ..protocol import SIMULATED, SIMULATED_TYPE

DEVICE = torch.device(SIMULATED_TYPE, 0)
_CPU, _MARK = torch.device("cpu"), "rlconform_simulated"
#: These functions may mix devices. Their result is on the device of their first tensor.
_CROSSING = {
    *("copy_", "_foreach_copy_", "expand_as", "view_as", "reshape_as", "is_same_size"),
    *("is_set_to", "_has_compatible_shallow_copy_type", "broadcast_tensors", "tensor_split"),
    *("new_tensor", "module_load", "__set__", "__setitem__", "__deepcopy__", "result_type"),
    *("backward", "grad"),
}
#: These keep the lengths of sequences on the CPU, as tensors of one axis of int64.
_PACKED = {"_pack_padded_sequence", "_pad_packed_sequence", "lstm", "gru", "rnn_tanh", "rnn_relu"}
#: These make a tensor on the CPU from a list, wherever its items are.
_FROM_DATA = {"tensor", "as_tensor", "asarray"}
_simulations = 0


def is_on_device(tensor: Any) -> bool:
    with torch._C.DisableTorchFunction():
        try:
            return hasattr(tensor.untyped_storage(), _MARK)
        except (RuntimeError, NotImplementedError):  # sparse, or inside a transform
            return False


def _mark(tensor: Any) -> Any:
    with contextlib.suppress(RuntimeError, NotImplementedError):
        setattr(tensor.untyped_storage(), _MARK, True)
    return tensor


def _tensors(value: Any) -> Iterator[Any]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from _tensors(item)


def _is_ours(device: Any) -> bool:
    return not isinstance(device, int) and torch.device(device).type == DEVICE.type


def _placed(result: Any, inputs: list[Any], on_device: bool) -> Any:
    """A result that shares memory with an input from the other side is copied."""
    if is_on_device(result) == on_device:
        return result
    if any(result.untyped_storage() is given.untyped_storage() for given in inputs):
        result = result.clone()
    return _mark(result) if on_device else result


def _moved(function: Any, name: str, args: Any, kwargs: dict[str, Any]) -> Any:
    """For `to`, `cpu`, `type` and `type_as`."""
    tensor, *rest = args
    given = [*rest, *kwargs.values()]
    place = next((one for one in given if isinstance(one, (torch.device, str, torch.Tensor))), None)
    if name == "cpu" or (name == "type" and given and not isinstance(given[0], torch.dtype)):
        on_device = False
    elif place is None:
        on_device = is_on_device(tensor)
    elif isinstance(place, torch.Tensor):
        on_device = is_on_device(place)
    elif on_device := _is_ours(place):
        rest = [_CPU if one is place else one for one in rest]
        kwargs = {key: _CPU if one is place else one for key, one in kwargs.items()}
    result = function(tensor, *rest, **kwargs)
    return _placed(result, [tensor], on_device) if isinstance(result, torch.Tensor) else result


def _made(function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """For a function that is given a device."""
    on_device = _is_ours(kwargs["device"])
    result = function(*args, **{**kwargs, "device": _CPU} if on_device else kwargs)
    if not isinstance(result, torch.Tensor):
        return result
    if on_device and not result.untyped_storage().resizable():  # the memory of a NumPy array
        result = result.clone()
    return _placed(result, list(_tensors(args)), on_device)


def _attribute(function: Any, tensor: Any) -> Any:
    name, result = getattr(function.__self__, "__name__", ""), function(tensor)
    if name not in ("device", "is_cpu", "grad", "_grad") or not is_on_device(tensor):
        return result
    if name.endswith("grad"):  # autograd makes it in C++, where the mode cannot mark it
        return result if result is None else _mark(result)
    return DEVICE if name == "device" else False


def _refuse_mixing(name: str, inputs: list[Any], on_cpu: list[Any]) -> None:
    """As on a GPU, a single number from the CPU may join in, and so may an index."""
    if name in _CROSSING or (name == "__getitem__" and is_on_device(inputs[0])):
        return
    if any(t.dim() and not (name in _PACKED and t.dtype == torch.int64) for t in on_cpu):
        raise RuntimeError(
            f"{name.strip('_')} gets tensors on the {SIMULATED} device and on the CPU, which a GPU "
            "refuses too"
        )


class _Simulation(TorchFunctionMode):
    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs, name = kwargs or {}, getattr(function, "__name__", "")
        if name == "__get__":
            return _attribute(function, *args)
        if name in ("to", "cpu", "type", "type_as"):
            return _moved(function, name, args, kwargs)
        if kwargs.get("device") is not None:
            return _made(function, args, kwargs)
        inputs = list(_tensors([args, list(kwargs.values())]))
        on_cpu = [tensor for tensor in inputs if not is_on_device(tensor)]
        if len(on_cpu) == len(inputs) or (name in _FROM_DATA and args[0] is not inputs[0]):
            return function(*args, **kwargs)
        if name in ("numpy", "__array__"):
            raise TypeError(
                f"a tensor on the {SIMULATED} device becomes a NumPy array, which a GPU refuses too"
            )
        _refuse_mixing(name, inputs, on_cpu)
        result = function(*args, **kwargs)
        if name in _CROSSING and not is_on_device(inputs[0]):
            return result
        for made in _tensors(result):
            is_length = name in _PACKED and made.dtype == torch.int64
            if not (is_length or any(made.is_set_to(t) or made._base is t for t in on_cpu)):
                _mark(made)
        return result


def _location(storage: Any) -> str | None:
    return str(DEVICE) if hasattr(storage, _MARK) else None


def _loaded(storage: Any, location: str) -> Any:
    if not location.startswith(DEVICE.type):
        return None
    if not _simulations:
        raise RuntimeError(
            f"a file holds a tensor of the {SIMULATED} device, which this process lacks. As for a "
            "GPU's, load it with map_location"
        )
    setattr(storage, _MARK, True)
    return storage


torch.serialization.register_package(0, _location, _loaded)


def _start_inside(start: Callable[[Any], None]) -> Callable[[Any], None]:
    """Makes each new thread enter the mode too, since a mode holds only in its own thread."""

    def start_thread(thread: Any) -> None:
        run = thread.run

        def run_inside() -> None:
            with _Simulation():
                run()

        thread.run = run_inside
        start(thread)

    return start_thread


@contextlib.contextmanager
def simulating() -> Iterator[None]:
    global _simulations
    _simulations += 1
    try:
        with _Simulation(), patch.object(
            threading.Thread, "start", _start_inside(threading.Thread.start)
        ):
            yield
    finally:
        _simulations -= 1
