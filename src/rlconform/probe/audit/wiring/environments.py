"""Watches every environment and wrapper: the actions it gets, and the episodes it plays."""

from __future__ import annotations

import threading
import time
from typing import Any

from ...runtime.patching import watch_method
from ...tracer.environments import is_vector, on_creation, passes_calls_on, split_reset
from ...tracer.frames import is_users_class
from ...tracer.hooks import patch
from .. import facts
from ..facts import where
from . import observations  # noqa: F401
from .actions import why_outside
from .events import Counts, acted, emit, on

_MOST_EPISODES = 5000


class _Episode:
    """The rewards so far of one environment, as it gave them and as each wrapper passed them on."""

    def __init__(self) -> None:
        self.total, self.steps, self.told = 0.0, 0, 0
        self.wrapped: dict[type, float] = {}


class _Calls(threading.local):
    def __init__(self) -> None:
        #: The environments whose `step` or `reset` is running, from the outside in.
        self.stack: list[Any] = []
        self.at: dict[str, Any] = {}
        self.episode: _Episode | None = None


_calls = _Calls()
_episodes: dict[int, _Episode] = {}
_vector_totals: dict[int, Any] = {}
#: The environments and pipes that have been acted on, and the environments among them with a fault.
_stepped: set[int] = set()
_outside: set[int] = set()
_told_episodes = 0


def _is_outermost(env: Any) -> bool:
    """Whether no wrapper is calling it. A vector that calls its members does not count."""
    return not _calls.stack or is_vector(_calls.stack[-1]) > is_vector(env)


def _call(real: Any, env: Any, args: Any, kwargs: Any) -> Any:
    _calls.stack.append(env)
    try:
        return real(env, *args, **kwargs)
    finally:
        _calls.stack.pop()


def _step(real: Any, env: Any, *args: Any, **kwargs: Any) -> Any:
    if _calls.stack and _calls.stack[-1] is env:  # it calls the `step` of its base class
        return real(env, *args, **kwargs)
    if not _calls.stack:
        _calls.at = where()
        emit("stepping", env)
        acted()
    is_base = not passes_calls_on(env)
    if is_base and (args or kwargs):
        emit("action", env, [*args, *kwargs.values()][0])
    outcome = _call(real, env, args, kwargs)
    if isinstance(outcome, tuple) and len(outcome) >= 4:
        emit("outcome", env, outcome, is_base)
        if _is_outermost(env):
            emit("observation", env, outcome[0], "step", _calls.at, is_vector(env), outcome[2:-1])
    return outcome


def _reset(real: Any, env: Any, *args: Any, **kwargs: Any) -> Any:
    if _calls.stack and _calls.stack[-1] is env:
        return real(env, *args, **kwargs)
    if not passes_calls_on(env):
        emit("resetting", env)
    outcome = _call(real, env, args, kwargs)
    if _is_outermost(env):
        observation, _ = split_reset(outcome)
        emit("observation", env, observation, "reset", where(), is_vector(env), ())
    return outcome


def _made(env: Any) -> None:
    watch_method(type(env), "step", _step)
    watch_method(type(env), "reset", _reset)


def _sent(real: Any, connection: Any, *args: Any, **kwargs: Any) -> Any:
    """A library's own vector of subprocesses shows only as messages to them."""
    if not _calls.stack and not Counts.environment_steps and _is_step(args[0] if args else None):
        _stepped.add(id(connection))
        Counts.environments = max(Counts.environments, len(_stepped))
        acted()
    return real(connection, *args, **kwargs)


def _is_step(message: Any) -> bool:
    first = message[0] if isinstance(message, (tuple, list)) and message else None
    return isinstance(first, str) and first.startswith("step")


@on("stepping")
def _count(env: Any) -> None:
    if id(env) not in _stepped:
        _stepped.add(id(env))
        size = env.num_envs if is_vector(env) else len(_stepped)
        Counts.environments = max(Counts.environments, size)
        name = "single_action_space" if is_vector(env) else "action_space"
        space: Any = getattr(env, name, None)
        if hasattr(space, "nvec"):
            Counts.action_widths.update([int(space.nvec.sum()), *map(int, space.nvec.flat)])
        elif hasattr(space, "low"):
            Counts.action_widths.update([space.low.size, 2 * space.low.size])
        elif type(space).__name__ == "Discrete":
            Counts.action_widths.add(int(space.n))
        facts.tell("stepped", at=_calls.at)


@on("action")
def _check_action(env: Any, action: Any) -> None:
    Counts.environment_steps += env.num_envs if is_vector(env) else 1
    if id(env) not in _outside:
        problem = why_outside(getattr(env, "action_space", None), action)
        if problem is not None and Counts.environment_steps <= Counts.environments:
            facts.tell("actions checked")
        if problem:
            _outside.add(id(env))
            name, at = type(env).__name__, _calls.at
            facts.tell("action outside", problem=problem, environment=name, at=at)


def _tell_episode(key: int, total: float, wrapped: dict[type, float], whole: bool) -> None:
    global _told_episodes
    if _told_episodes < _MOST_EPISODES:
        _told_episodes += 1
        others = [
            {"wrapper": cls.__name__, "total": value, "own": is_users_class(cls)}
            for cls, value in wrapped.items()
            if value != total
        ]
        fact = {"environment": key, "total": total, "wrapped": others, "whole": whole}
        facts.tell("episode", time=time.time(), **fact)
        if _told_episodes == _MOST_EPISODES:
            facts.tell("episodes cut off", time=time.time())


def _end(episode: _Episode, whole: bool) -> None:
    if episode.steps > episode.told:
        episode.told = episode.steps
        _tell_episode(id(episode), episode.total, episode.wrapped, whole)


@on("resetting")
def _resetting(env: Any) -> None:
    """The program may end an episode itself, by a reset with no flag before it."""
    _vector_totals.pop(id(env), None)
    if episode := _episodes.get(id(env)):
        _end(episode, whole=True)
        episode.total, episode.steps, episode.told, episode.wrapped = 0.0, 0, 0, {}


@on("flush")
def _flush() -> None:
    for episode in _episodes.values():
        _end(episode, whole=False)


@on("outcome")
def _add_reward(env: Any, outcome: Any, is_base: bool) -> None:
    import numpy as np

    try:
        rewards = np.asarray(outcome[1], float).ravel()
        ended = np.any([np.ravel(np.asarray(flag, bool)) for flag in outcome[2:-1]], axis=0)
    except (TypeError, ValueError):
        return
    if not _calls.stack:
        Counts.episodes += int(ended.sum())
    if is_vector(env):
        if is_base:
            totals = _vector_totals[id(env)] = _vector_totals.get(id(env), 0) + rewards
            for i in np.flatnonzero(ended):
                _tell_episode(id(env) + int(i), float(totals[i]), {}, whole=True)
                totals[i] = 0
        return
    if rewards.size != 1:
        return
    if is_base:
        _calls.episode = _episodes.setdefault(id(env), _Episode())
        _calls.episode.total += float(rewards[0])
        _calls.episode.steps += 1
    if episode := _calls.episode:
        if not is_base:
            episode.wrapped[type(env)] = episode.wrapped.get(type(env), 0.0) + float(rewards[0])
        if ended.any() and _is_outermost(env):
            _end(episode, whole=True)


def install() -> None:
    on_creation(_made)
    patch("multiprocessing.connection", "_ConnectionBase.send", _sent)
