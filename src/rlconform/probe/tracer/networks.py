"""Records what no optimizer touches: buffers, target networks, weights that are updated by hand.

A check records every module's tensors that have changed since the check before. Checks follow some
of the steps, and the end of the process.
"""

from __future__ import annotations

import gc
import itertools
import os
import sys
import weakref
from typing import Any, Iterator

from ..runtime.patching import after_import
from . import plan
from .digests import is_tensor, tensor_digests
from .frames import callers, module_of, whose
from .hooks import on_new_instance
from .writer import TraceWriter, writer_for

_SEARCHED_FRAMES = 6
_NO_VALUES = ("NoneType", "FakeTensor", "FunctionalTensor")
#: Each of the first steps is checked, and after that one step in `_INTERVAL`.
_FIRST_STEPS, _INTERVAL = 32, 32
#: Initialisation writes a weight in place this often at most.
_WRITES_TO_INITIALISE = 3
#: The IDs of the weights that belong to an optimizer.
OPTIMIZED: set[int] = set()
#: Modules that no check has met yet, and those that each writer checks.
_new: list[_Tracked] = []
_tracked: dict[TraceWriter, list[_Tracked]] = {}
#: The parent's modules, in a forked process.
_inherited: list[_Tracked] = []
_keeps_inherited = False


def name_tensors() -> dict[int, str]:
    """Names for tensors, by their IDs, from the variables of the nearest callers."""
    module_type = sys.modules["torch"].nn.Module
    outside = (f for f in callers() if not module_of(f).startswith("torch.optim"))
    frames = list(itertools.islice(outside, _SEARCHED_FRAMES))
    scopes = [f.f_locals for f in frames] + [f.f_globals for f in frames if whose(f) == "user"]
    names: dict[int, str] = {}
    for scope in [*scopes, vars(sys.modules["__main__"])]:
        variables = dict(scope)
        variables.update(getattr(variables.get("self"), "__dict__", {}))
        for variable, value in variables.items():
            if issubclass(type(value), module_type) and "_parameters" in vars(value):
                prefix = type(value).__name__ if variable == "self" else variable
                for path, part in module_type.named_modules(value, prefix=prefix):
                    for name, tensor in [*part._parameters.items(), *part._buffers.items()]:
                        names.setdefault(id(tensor), f"{path}.{name}")
    return names


class _Tracked:
    """One module. Its last digests are taken when it is freed, so that it need not be kept."""

    def __init__(self, module: Any) -> None:
        self.label = type(module).__name__
        self.module = weakref.ref(module, self._freed)
        self.tables = [module._parameters, module._buffers]
        self.names: dict[str, str] = {}
        self.recorded: dict[str, int] = {}
        self.last_digests: dict[str, int] | None = None

    def tensors(self) -> dict[str, Any]:
        if (module := self.module()) is not None:
            self.tables = [vars(module).get(table, {}) for table in ("_parameters", "_buffers")]
        items = [item for table in self.tables for item in list(table.items())]
        return {name: t for name, t in items if type(t).__name__ not in _NO_VALUES}

    def _freed(self, _: object) -> None:
        if sys is not None and not sys.is_finalizing():
            self.last_digests = self.digests(self.tensors())
            self.tables = []
            if not self.last_digests and _new and _new[-1] is self:
                _new.pop()

    def digests(self, tensors: dict[str, Any]) -> dict[str, int]:
        if self.last_digests is not None:
            return self.last_digests
        if not OPTIMIZED and any(map(_was_trained, tensors.values())):
            plan.note("trained")
        return dict(zip(tensors, tensor_digests(tensors.values())))


def _was_trained(tensor: Any) -> bool:
    if type(tensor).__name__ != "Parameter" or not tensor.is_leaf:
        return False
    try:
        return tensor.grad is not None or tensor._version > _WRITES_TO_INITIALISE
    except RuntimeError:  # a tensor made in inference mode counts no writes
        return False


def _track_new(writer: TraceWriter, last: bool) -> None:
    if _keeps_inherited and not last:
        _new[:0] = _inherited
        _inherited.clear()
    fresh = [t for t in _new if t.last_digests or t.tensors()]
    _new.clear()
    names = name_tensors() if fresh else {}
    if not last and writer not in _tracked:
        # A network that was thrown away before the training began is no part of it. Collecting
        # garbage is slow, and a tensor that has a name or an optimizer is not garbage.
        held = {id(tensor) for tracked in fresh for tensor in tracked.tensors().values()}
        if held - names.keys() - OPTIMIZED:
            gc.collect()
        fresh = [t for t in fresh if t.last_digests is None]
    for tracked in fresh:
        tracked.names = {n: names[id(t)] for n, t in tracked.tensors().items() if id(t) in names}
    _tracked.setdefault(writer, []).extend(fresh)


def _changes(writer: TraceWriter) -> Iterator[tuple[str, int, Any]]:
    """A freed module gives its last digests, so the time of garbage collection changes nothing."""
    for tracked in _tracked[writer]:
        tensors = tracked.tensors()
        for name, value in tracked.digests(tensors).items():
            if tracked.recorded.get(name) != value:
                tracked.recorded[name] = value
                yield tracked.names.get(name, f"{tracked.label}.{name}"), value, tensors.get(name)
    _tracked[writer] = [t for t in _tracked[writer] if t.last_digests is None]


def _record(writer: TraceWriter, stage: str, changes: list[tuple[str, int, Any]]) -> None:
    if changes:
        fields = "\t".join(f"{name}={value:x}" for name, value, _ in changes)
        writer.add(stage, fields, lambda: [(name, tensor) for name, _, tensor in changes])


def check(writer: TraceWriter, step: int, *, now: bool = False) -> None:
    if now or step <= _FIRST_STEPS or step % _INTERVAL == 0:
        if _new or writer not in _tracked:
            _track_new(writer, last=False)
        _record(writer, "network state", list(_changes(writer)))


def check_at_exit() -> None:
    if "torch" not in sys.modules:
        return
    own = writer_for(_new)
    _track_new(own, last=True)
    for writer in list(_tracked):
        changes = list(_changes(writer))
        if writer is own:
            loose = vars(sys.modules["__main__"]).items()
            weights = {n: v for n, v in loose if is_tensor(v) and v.is_leaf and v.requires_grad}
            changes += zip(weights, tensor_digests(weights.values()), weights.values())
        _record(writer, "final weights", changes)


def _made(module: Any) -> None:
    # What torch.compile builds for itself depends on what it has cached.
    internal = str(type(module).__module__).startswith(("torch._", "torch.fx"))
    if not internal and "_parameters" in vars(module) and "_buffers" in vars(module):
        _new.append(_Tracked(module))


def keep_inherited() -> None:
    """Called in a forked process that may go on to train its copies of the parent's networks."""
    global _keeps_inherited
    _keeps_inherited = True


def _forked() -> None:
    global _keeps_inherited
    _keeps_inherited = False
    _inherited[:] = [*_inherited, *itertools.chain(*_tracked.values()), *_new]
    _new.clear()
    _tracked.clear()


def install() -> None:
    after_import("torch", lambda torch: on_new_instance(torch.nn.Module, _made))
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_forked)
