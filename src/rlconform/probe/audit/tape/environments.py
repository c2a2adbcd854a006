"""Puts a tape in the place of each environment, below the script's own wrappers.

The real environment makes its first reset and one step, for the types and the `info` that it gives.
"""

from __future__ import annotations

import copy
import importlib
import itertools
import sys
import threading
import weakref
from time import monotonic
from typing import Any

from ...runtime.patching import watch_method
from ...tracer.environments import is_vector, on_creation, passes_calls_on, split_reset
from .. import facts
from ..facts import where
from . import forks, normalisers, recording, twin

#: The names under which wrappers keep their frame skip.
_SKIPS = ("_skip", "skip", "frame_skip", "_frame_skip", "_action_repeat", "action_repeat", "repeat")
_numbers = itertools.count()
_wrappers: weakref.WeakSet[Any] = weakref.WeakSet()
_players: dict[int, _Player] = {}
#: The vector environments that the driver has been told about.
_vectors: set[int] = set()
_real_call = threading.local()


def _call_real(real: Any, *args: Any, **kwargs: Any) -> Any:
    """Calls the real environment. One that it steps inside itself gets no tape either."""
    _real_call.active = True
    try:
        return real(*args, **kwargs)
    finally:
        _real_call.active = False


def _new_tape(env: Any, prefix: str, observation: Any) -> Any:
    from . import playback, spaces  # NumPy must not be imported before the script does so

    # Workers are numbered in the order of their start.
    worker = importlib.import_module("multiprocessing").current_process()._identity
    number = next(_numbers) + 1001 * sum(worker)
    observe = spaces.maker(getattr(env, f"{prefix}observation_space", None), observation)
    return playback.Tape(number, observe, getattr(env, f"{prefix}action_space"))


def _users_line() -> dict[str, Any]:
    """The user's line that calls `step`. Gymnasium's own wrappers are not worth naming."""
    at = where()
    return {**at, "inside": None} if at["inside"] and "/gym" in at["inside"].file else at


def _tell_time_limit(limit: int | None) -> None:
    shows_time = any("TimeAware" in type(wrapper).__name__ for wrapper in _wrappers)
    facts.tell("environment", name=twin.settings.name, limit=limit, shows_time=shows_time)


def _truncates(outcome: tuple[Any, ...]) -> bool:
    return bool(outcome[3] if len(outcome) == 5 else outcome[3].get("TimeLimit.truncated"))


class _Player:
    """Stands in for a single environment."""

    def __init__(self, env: Any, first: Any) -> None:
        observation, self._reset_info = split_reset(first)
        self._tape = _new_tape(env, "", observation)
        self._real_step: Any = None

    def reset(self) -> Any:
        observation = self._tape.reset()
        return observation if self._reset_info is None else (observation, dict(self._reset_info))

    def _first_step(self, real: Any, env: Any, action: Any) -> None:
        self._real_step = _call_real(real, env, action)
        self._tape.integer_rewards = hasattr(type(self._real_step[1]), "__index__") and (
            getattr(self._real_step[1], "ndim", 0) == 0 and not hasattr(self._real_step[1], "grad")
        )
        around = [vars(w) for w in list(_wrappers) if "env" in vars(w) and w.unwrapped is env]
        skips = [w[name] for w in around for name in _SKIPS if type(w.get(name)) is int]
        self._tape.frame_skip = max([1, *skips])
        if twin.settings.surveys:
            limits = [w["_max_episode_steps"] for w in around if w.get("_max_episode_steps")]
            _tell_time_limit(min(limits, default=0) or _own_limit(real, env))
        if twin.settings.surveys and not _vectors:
            facts.tell("stepped", name=twin.settings.name, at=_users_line())

    def step(self, real: Any, env: Any, action: Any) -> tuple[Any, ...]:
        if self._real_step is None:
            self._first_step(real, env, action)
        observation, reward, terminated, truncated = self._tape.step(action)
        info = copy.copy(self._real_step[-1])
        if len(self._real_step) == 5:
            return observation, reward, terminated, truncated, info
        info["TimeLimit.truncated"] = truncated
        return observation, reward, terminated or truncated, info


def _own_limit(real: Any, env: Any) -> int | None:
    """The step at which the real environment truncates an episode of random actions, if it does."""
    actions, deadline, age = copy.deepcopy(env.action_space), monotonic() + 0.3, 1
    try:
        for _ in range(5000):
            outcome, age = _call_real(real, env, actions.sample()), age + 1
            if _truncates(outcome):
                return age
            if monotonic() > deadline:
                break
            if outcome[2]:
                _call_real(env.reset)
                age = 0
    except Exception:  # it may refuse an action that the script would never take
        pass
    return None


class _VectorPlayer(_Player):
    """Stands in for a vector environment that holds no single ones, as `make_vec` may give."""

    def __init__(self, env: Any, first: Any) -> None:
        self._utils = importlib.import_module("gymnasium.vector.utils")
        observations = self._utils.iterate(env.observation_space, first[0])
        self._tapes = [_new_tape(env, "single_", one) for one in observations]
        self._space, self._ended = env.single_observation_space, [False] * env.num_envs
        if twin.settings.surveys:
            _tell_time_limit(getattr(env, "max_episode_steps", None))

    def _stack(self, observations: Any) -> Any:
        empty = self._utils.create_empty_array(self._space, len(self._tapes))
        return self._utils.concatenate(self._space, observations, empty)

    def reset(self) -> Any:
        self._ended = [False] * len(self._tapes)
        return self._stack([tape.reset() for tape in self._tapes]), {}

    def step(self, real: Any, env: Any, action: Any) -> tuple[Any, ...]:
        actions = self._utils.iterate(env.action_space, action)
        rows = [
            (tape.reset(), 0.0, False, False) if ended else tape.step(one)
            for tape, ended, one in zip(self._tapes, self._ended, actions)
        ]
        self._ended = [row[2] or row[3] for row in rows]
        observations, *others = zip(*rows)
        return (self._stack(observations), *map(sys.modules["numpy"].array, others), {})


def _resets_in_next_step(vector: Any) -> bool:
    mode = getattr(vector, "autoreset_mode", None) or vector.metadata.get("autoreset_mode")
    if mode:
        return "next" in str(mode).lower()
    return not hasattr(vector, "step_wait") or hasattr(vector, "_autoreset_envs")


def _reset(real: Any, env: Any, *args: Any, **kwargs: Any) -> Any:
    if getattr(_real_call, "active", False):
        return real(env, *args, **kwargs)
    if id(env) not in _players:
        if is_vector(env) and not _resets_in_next_step(env):
            return real(env, *args, **kwargs)
        forks.begin()
        normalisers.hold_running_statistics()
        first = _call_real(real, env, *args, **kwargs)
        _players[id(env)] = (_VectorPlayer if is_vector(env) else _Player)(env, first)
    return _players[id(env)].reset()


def _step(real: Any, env: Any, *args: Any, **kwargs: Any) -> Any:
    if getattr(_real_call, "active", False) or id(env) not in _players:
        return real(env, *args, **kwargs)
    if is_vector(env):
        _tell_about_vector(env)
    recording.before_step()
    return _players[id(env)].step(real, env, *args, *kwargs.values())


def _tell_about_vector(vector: Any) -> None:
    if twin.settings.surveys and id(vector) not in _vectors:
        _vectors.add(id(vector))
        facts.tell(
            "stepped",
            name=twin.settings.name,
            at=_users_line(),
            reset_step=_resets_in_next_step(vector),
        )


def _vector_step(real: Any, vector: Any, *args: Any, **kwargs: Any) -> Any:
    if passes_calls_on(vector):
        recording.before_step()
        _tell_about_vector(vector)
    return real(vector, *args, **kwargs)


def _made(env: Any) -> None:
    _players.pop(id(env), None)
    if not passes_calls_on(env):
        watch_method(type(env), "reset", _reset)
        watch_method(type(env), "step", _step)
    elif type(env).__name__ in ("SyncVectorEnv", "AsyncVectorEnv"):
        forks.begin()
        watch_method(type(env), "step", _vector_step)
    elif not is_vector(env):
        _wrappers.add(env)


def install() -> None:
    on_creation(_made)
