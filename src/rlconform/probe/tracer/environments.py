"""Records the resets, actions and steps of Gymnasium's and Gym's environments."""

from __future__ import annotations

import functools
import sys
from typing import Any, Callable
from zlib import crc32

from ..runtime import patching
from ..runtime.patching import after_import, watch_method
from . import networks, optimizers, plan, writer
from .digests import digest, fields, leaves
from .frames import caller_of_gym
from .hooks import patch

#: These only pass calls on to environments that are recorded themselves.
_DELEGATORS = {"Wrapper", "VectorWrapper", "VectorEnvWrapper", "SyncVectorEnv", "AsyncVectorEnv"}
#: For each environment, a number that stands for its class and the line that made it.
_origins: dict[int, str] = {}
#: The last reset of each environment that has not stepped since: whether it was seeded, its digests
#: and its values. A reset that is thrown away is no part of the training.
_resets: dict[int, tuple[bool, str, dict[str, Any]]] = {}
_stepping: set[int] = set()
#: How many of RLlib's checks of an environment are running.
_checks = 0


def _reset(real: Any, env: Any, *args: Any, **kwargs: Any) -> Any:
    outcome = real(env, *args, **kwargs)
    if not patching.is_compiling() and id(env) in _origins and id(env) not in _stepping:
        observation, _ = split_reset(outcome)
        values = leaves("observation", observation, {})
        if plan.ZOOM:  # environments reuse their buffers
            values = {name: v.copy() if hasattr(v, "copy") else v for name, v in values.items()}
        _resets[id(env)] = kwargs.get("seed") is not None, fields(values), values
    return outcome


def _parts(outcome: tuple[Any, ...]) -> dict[str, Any]:
    values = leaves("reward", outcome[1], leaves("observation", outcome[0], {}))
    return leaves("ended", outcome[2:-1], values)


def _step_fields(outcome: tuple[Any, ...]) -> str:
    """The usual outcome, an array and three plain values, is written with the fewest calls."""
    if len(outcome) == 5 and not isinstance(outcome[0], (dict, tuple, list)):
        observation, reward, terminated, truncated, _ = outcome
        if type(reward) is float and type(terminated) is type(truncated) is bool:
            return (
                f"observation={digest(observation)}\treward={reward!r}"
                f"\tended.0={terminated}\tended.1={truncated}"
            )
    return fields(_parts(outcome))


def _step(real: Any, env: Any, *args: Any, **kwargs: Any) -> Any:
    if patching.is_compiling() or _checks or (key := id(env)) in _stepping or key not in _origins:
        return real(env, *args, **kwargs)
    if optimizers.unrecorded:
        optimizers.record_initial_weights()
    origin, start = _origins[key], _resets.pop(key, None)
    out = writer.writer_for(env, anew=start is not None and start[0])
    if start:
        out.add("environment reset", start[1], start[2].items, origin)
    action = args[0] if args else kwargs
    text = f"action={action}" if type(action) is int else fields(leaves("action", action, {}))
    step = out.add("action", text, lambda: leaves("action", action, {}).items(), origin)
    _stepping.add(key)
    try:
        outcome = real(env, *args, **kwargs)
    finally:
        _stepping.discard(key)
    if isinstance(outcome, tuple) and len(outcome) >= 4:
        out.add("environment step", _step_fields(outcome), lambda: _parts(outcome).items(), origin)
    if out.root and not optimizers.steps_taken and not step & (step - 1):
        networks.check(out, step, now=True)  # with no optimizer, after 1, 2, 4, 8... steps
    if step == plan.LAST_STEP and out.root and "torch" not in sys.modules:
        optimizers.wait_to_be_ended()
    return outcome


def split_reset(outcome: Any) -> tuple[Any, dict[str, Any] | None]:
    """The observation and the `info` that a reset returned. An old Gym returns no `info`."""
    paired = type(outcome) is tuple and len(outcome) == 2 and isinstance(outcome[1], dict)
    return outcome if paired else (outcome, None)


def is_vector(env: Any) -> bool:
    return any(base.__name__ == "VectorEnv" for base in type(env).__mro__)


def passes_calls_on(env: Any) -> bool:
    """Whether this is a wrapper, or a vector of other environments."""
    bases = (base.__name__ for base in type(env).__mro__ if base.__module__.startswith("gym"))
    return bool(_DELEGATORS.intersection(bases))


def _made(env: Any) -> None:
    cls = type(env)
    if passes_calls_on(env):
        return
    # Not when the class is defined: one that is unpickled gets its methods after that.
    watch_method(cls, "reset", _reset)
    watch_method(cls, "step", _step)
    made = caller_of_gym()
    number = f"{crc32(ascii((made, cls.__name__)).encode()):x}"
    plan.note("environment", number, made=made, text=cls.__name__)
    _origins[id(env)] = f"@{number}"
    _resets.pop(id(env), None)
    writer.forget(env)


class _New:
    """A `__new__` that leaves each class its signature, and its refusal of stray arguments."""

    def __init__(self, base: Any, made: Callable[[Any], None]) -> None:
        self._base, self._made = base, made

    def __get__(self, instance: Any, owner: Any) -> Any:
        def new(cls: Any, /, *args: Any, **kwargs: Any) -> Any:
            inherited = super(self._base, cls).__new__
            if inherited is not object.__new__:
                env = inherited(cls, *args, **kwargs)
            elif (args or kwargs) and cls.__init__ is object.__init__:
                raise TypeError(f"{cls.__name__}() takes no arguments")
            else:
                env = inherited(cls)
            self._made(env)
            return env

        return functools.update_wrapper(new, owner.__init__, updated=())


def _watch(name: str, made: Callable[[Any], None], module: Any) -> None:
    base = getattr(module, name)
    if not any(isinstance(vars(parent).get("__new__"), _New) for parent in base.__mro__):
        base.__new__ = _New(base, made)


def on_creation(made: Callable[[Any], None]) -> None:
    """`made` gets each new environment, wrapper and vector, before its `__init__` runs."""
    for package in ("gymnasium", "gym"):
        after_import(f"{package}.core", functools.partial(_watch, "Env", made))
        after_import(f"{package}.vector.vector_env", functools.partial(_watch, "VectorEnv", made))


def _unrecorded(check: Any, env: Any, *args: Any, **kwargs: Any) -> Any:
    """RLlib tries an environment with unseeded actions. Those steps are no part of the training."""
    global _checks
    _checks += 1
    try:
        return check(env, *args, **kwargs)
    finally:
        _checks -= 1


def install() -> None:
    on_creation(_made)
    patch("ray.rllib.utils.pre_checks.env", "check_multiagent_environments", _unrecorded)
