"""Records what environments and torch optimizers do."""

from __future__ import annotations

import contextlib
import importlib
import itertools
import threading
import weakref
from typing import Any, Callable

from ..runtime.patching import after_import, replace_method
from . import lanes, plan
from .frames import callers

#: Called after every optimizer step.
AFTER_STEP: list[Callable[[], None]] = []
_names: weakref.WeakKeyDictionary[Any, dict[int, str]] = weakref.WeakKeyDictionary()
#: Optimizers whose weights are not yet recorded. A checkpoint may be loaded before they are used.
_unrecorded: list[weakref.ref[Any]] = []
#: The last reset of each environment that has not stepped since. One that is thrown away is no part
#: of the training.
_resets: dict[int, tuple[bool, dict[str, Any]]] = {}
_inside: set[int] = set()
_steps = itertools.count(1)
_SEARCHED_FRAMES = 6
steps_taken = 0


def _name_parameters(torch: Any) -> dict[int, str]:
    """Names from the variables of whoever is making the optimizer."""
    names: dict[int, str] = {}
    outside = (
        f for f in callers() if not str(f.f_globals.get("__name__")).startswith("torch.optim")
    )
    for frame in itertools.islice(outside, _SEARCHED_FRAMES):
        variables = dict(frame.f_locals)
        variables.update(getattr(variables.get("self"), "__dict__", {}))
        for variable, value in variables.items():
            if issubclass(type(value), torch.nn.Module) and "_parameters" in vars(value):
                prefix = type(value).__name__ if variable == "self" else variable
                for name, parameter in value.named_parameters(prefix=prefix):
                    names.setdefault(id(parameter), name)
    return names


def _weights(optimizer: Any) -> dict[str, Any]:
    names = _names.get(optimizer, {})
    weights: dict[str, Any] = {}
    for group in optimizer.param_groups:
        for parameter in group["params"]:
            name = names.get(id(parameter))
            weights[f"parameter {len(weights)}" if name is None or name in weights else name] = (
                parameter
            )
    return weights


def _record_initial_weights(only: Any = None) -> None:
    on_main = threading.current_thread() is threading.main_thread()
    for reference in list(_unrecorded):
        optimizer = reference()
        if optimizer is None or on_main or optimizer is only:
            with contextlib.suppress(ValueError):
                _unrecorded.remove(reference)
                if optimizer is not None:
                    lanes.lane_of(optimizer).add("initial weights", _weights(optimizer))


def _optimizer_step(real: Any, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
    global steps_taken
    if id(optimizer) in _inside:
        return real(optimizer, *args, **kwargs)
    if _unrecorded:
        _record_initial_weights(optimizer)
    lane, weights = lanes.lane_of(optimizer), _weights(optimizer)
    lane.add("gradients", {name: weight.grad for name, weight in weights.items()})
    _inside.add(id(optimizer))
    try:
        result = real(optimizer, *args, **kwargs)
    finally:
        _inside.discard(id(optimizer))
    steps_taken = next(_steps)
    last = plan.LAST_STEP is not None and steps_taken >= plan.LAST_STEP
    lane.add("optimizer step", weights, flush=last or steps_taken < 64)
    for observe in AFTER_STEP:
        observe()
    if last:
        plan.note("reached", "")
        threading.Event().wait()
    return result


def _watch_torch(torch: Any) -> None:
    watched: set[type] = set()

    def made(real: Any, optimizer: Any, *args: Any, **kwargs: Any) -> None:
        real(optimizer, *args, **kwargs)
        if type(optimizer) not in watched:
            watched.add(type(optimizer))
            replace_method(type(optimizer), "step", _optimizer_step)
        _names[optimizer] = _name_parameters(torch)
        _unrecorded.append(weakref.ref(optimizer))

    replace_method(importlib.import_module("torch.optim").Optimizer, "__init__", made)


def _reset(real: Any, env: Any, *args: Any, **kwargs: Any) -> Any:
    outcome = real(env, *args, **kwargs)
    if id(env) not in _inside:
        paired = type(outcome) is tuple and len(outcome) == 2 and isinstance(outcome[1], dict)
        leaves = lanes.leaves("observation", outcome[0] if paired else outcome, {})
        # Copies, because environments reuse their buffers.
        values = {name: v.copy() if hasattr(v, "copy") else v for name, v in leaves.items()}
        _resets[id(env)] = kwargs.get("seed") is not None, values
    return outcome


def _step(real: Any, env: Any, *args: Any, **kwargs: Any) -> Any:
    key = id(env)
    if key in _inside:
        return real(env, *args, **kwargs)
    if _unrecorded:
        _record_initial_weights()
    seeded, start = _resets.pop(key, (False, None))
    lane = lanes.lane_of(env, anew=seeded)
    if start is not None:
        lane.add("environment reset", start)
    lane.add("action", lanes.leaves("action", args[0] if args else kwargs, {}))
    _inside.add(key)
    try:
        outcome = real(env, *args, **kwargs)
    finally:
        _inside.discard(key)
    if isinstance(outcome, tuple) and len(outcome) >= 4:
        values = lanes.leaves("observation", outcome[0], {})
        lanes.leaves("reward", outcome[1], values)
        lanes.leaves("ended", outcome[2:-1], values)
        lane.add("environment step", values)
    return outcome


def _watch_environments(core: Any) -> None:
    def subclassed(cls: Any, /, **kwargs: Any) -> None:
        super(core.Env, cls).__init_subclass__(**kwargs)
        if not issubclass(cls, core.Wrapper):
            for name, instead in (("reset", _reset), ("step", _step)):
                if callable(vars(cls).get(name)):
                    replace_method(cls, name, instead)

    core.Env.__init_subclass__ = classmethod(subclassed)


def install() -> None:
    after_import("torch", _watch_torch)
    after_import("gymnasium.core", _watch_environments)
    after_import("gym.core", _watch_environments)
