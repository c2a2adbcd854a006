"""Records the initial weights, the gradients and the new weights of torch's optimizers."""

from __future__ import annotations

import contextlib
import importlib
import itertools
import sys
import threading
import weakref
from typing import Any, Callable

from ..runtime import patching
from ..runtime.patching import after_import, replace_method
from . import digests, networks, plan, step_limit, writer
from .digests import SteadyTensors, tensor_digests
from .frames import nearest_user
from .hooks import watch_optimizers

#: Called after every optimizer step.
AFTER_STEP: list[Callable[[], None]] = []
_watched: weakref.WeakKeyDictionary[Any, _Weights] = weakref.WeakKeyDictionary()
#: Optimizers whose weights are not yet recorded. A checkpoint may be loaded before they are used.
unrecorded: list[weakref.ref[Any]] = []
_steps = itertools.count(1)
steps_taken = 0
#: Later steps record only the weights, which halves the cost and still shows a difference.
_STEPS_WITH_GRADIENTS = 256


class _Weights:
    """The names of one optimizer's weights."""

    def __init__(self, names: dict[int, str]) -> None:
        self._known = names
        self.names: list[str] = []
        self.template = ""
        self.steps = 0
        self.digests = SteadyTensors()
        #: The weights, during a step. An optimizer's `step` may call that of its base class.
        self.stepping: list[Any] | None = None

    def of(self, optimizer: Any) -> list[Any]:
        weights = [weight for group in optimizer.param_groups for weight in group["params"]]
        if len(weights) != len(self.names):
            networks.OPTIMIZED.update(map(id, weights))
            names: dict[str, None] = {}
            for weight in weights:
                name = self._known.get(id(weight))
                names[f"parameter {len(names)}" if name is None or name in names else name] = None
            self.names = list(names)
            self.template = "\t".join(name.replace("%", "%%") + "=%x" for name in names)
        return weights

    def record(self, out: writer.TraceWriter, stage: str, tensors: list[Any]) -> int:
        digest = tensor_digests if stage == "gradients" else self.digests.of
        fields = self.template % digest(tensors)
        return out.add(stage, fields, lambda: zip(self.names, tensors))


def record_initial_weights(only: Any = None) -> None:
    on_main = threading.current_thread() is threading.main_thread()
    for reference in list(unrecorded):
        optimizer = reference()
        if optimizer is None or on_main or optimizer is only:
            with contextlib.suppress(ValueError):
                unrecorded.remove(reference)
                if optimizer is not None:
                    watched = _watched[optimizer]
                    out = writer.writer_for(optimizer)
                    watched.record(out, "initial weights", watched.of(optimizer))


def _note_shared(weights: list[Any]) -> None:
    with contextlib.suppress(RuntimeError):  # a tensor with no storage
        if any(weight.device.type == "cpu" and weight.is_shared() for weight in weights):
            plan.note("shared weights", made=nearest_user())


def _is_capturing() -> bool:
    """A copy to the CPU would break the capture of a CUDA graph."""
    cuda = sys.modules["torch"].cuda
    return bool(cuda.is_initialized() and getattr(cuda, "is_current_stream_capturing", bool)())


def _before(optimizer: Any) -> _Weights | None:
    watched = _watched.get(optimizer)
    if watched is None or watched.stepping is not None:
        return None
    if _is_capturing():
        plan.note("cuda graph", made=nearest_user())
        return None
    if unrecorded:
        record_initial_weights(optimizer)
    weights = watched.of(optimizer)
    watched.steps += 1
    if watched.steps <= _STEPS_WITH_GRADIENTS:
        watched.record(writer.writer_for(optimizer), "gradients", [w.grad for w in weights])
    if watched.steps == 1:
        _note_shared(weights)
    watched.stepping = weights
    return watched


def _after(optimizer: Any, watched: _Weights, weights: list[Any]) -> None:
    global steps_taken
    steps_taken = next(_steps)
    last = plan.LAST_STEP is not None and steps_taken >= plan.LAST_STEP
    out = writer.writer_for(optimizer)
    step = watched.record(out, "optimizer step", weights)
    networks.check(out, step, now=steps_taken == plan.FINAL_CHECK)
    for observe in AFTER_STEP:
        observe()
    if last:
        wait_to_be_ended()


def wait_to_be_ended() -> None:
    writer.flush_all()
    plan.note("reached")
    threading.Event().wait()


#: `_before` and `_after` in a form that torch.compile calls and does not trace.
_uncompiled: list[Any] = [_before, _after]


def _step(real: Any, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
    before, after = _uncompiled if patching.compiler_in_use else (_before, _after)
    watched = before(optimizer)
    if watched is None:
        return real(optimizer, *args, **kwargs)
    try:
        result = real(optimizer, *args, **kwargs)
    finally:
        weights, watched.stepping = watched.stepping, None
    after(optimizer, watched, weights or [])
    return result


def _made(optimizer: Any) -> None:
    if optimizer not in _watched:
        plan.note("optimizer")
        writer.forget(optimizer)
        _watched[optimizer] = _Weights(networks.name_tensors())
        unrecorded.append(weakref.ref(optimizer))


def _watch_torch(torch: Any) -> None:
    plan.note("torch")
    digests.PLAIN_TENSORS.update((torch.Tensor, torch.nn.Parameter))
    watch_optimizers(_made, _step)


def _watch_compiler(dynamo: Any) -> None:
    def compiling(real: Any, *args: Any, **kwargs: Any) -> Any:
        patching.compiler_in_use = True
        return real(*args, **kwargs)

    def wants_one_graph() -> bool:
        return dynamo.symbolic_convert.InstructionTranslator.current_tx().one_graph

    _uncompiled[:] = map(dynamo.disable, (_before, _after))
    compiler = getattr(importlib.import_module("torch"), "compiler", None)
    patching.is_compiling = getattr(compiler, "is_dynamo_compiling", None) or dynamo.is_compiling
    patching.wants_one_graph = dynamo.assume_constant_result(wants_one_graph)
    replace_method(dynamo.eval_frame.OptimizeContext, "__init__", compiling)


def install() -> None:
    after_import("torch", _watch_torch)
    after_import("torch._dynamo", _watch_compiler)
    step_limit.install(wait_to_be_ended)
