"""Installs the watchers, and ends the run once they have seen enough."""

from __future__ import annotations

import contextlib
import importlib
import os
import time
from typing import Any, Iterator

from ...runtime.patching import after_import
from ...tracer import plan, processes
from ...tracer.hooks import patch
from .. import facts
from ..facts import where
from . import environments, late_start, logs
from .events import Counts, emit, on

#: The usual watch: so many rounds of acting and learning, with so many updates in all.
_ROUNDS, _UPDATES = 2, 24
#: CPU seconds from the first update: for the usual watch, for whole episodes, and for a suspicion
#: that a later update may clear.
_USUAL_SECONDS, _EPISODE_SECONDS, _MOST_SECONDS = 1.5, 3.0, 10.0
_EPISODES = 6
#: A program whose environment cannot be seen has no rounds.
_UPDATES_WITH_NO_ROUND = 1000
_TICK_SECONDS = 0.25


class _Watch:
    began: float | None = None
    may_end = True
    learnt_at_last_round = 0
    next_progress = next_look = 0.0


def _learnt() -> int:
    return max(Counts.updates, Counts.backward_passes)


def _has_seen_enough(began: float) -> bool:
    if plan.AUDIT["steps"]:
        return (Counts.updates or Counts.backward_passes) >= plan.AUDIT["steps"]
    seconds = time.process_time() - began
    if seconds > _MOST_SECONDS:
        return _learnt() > 2
    if not Counts.rounds:
        return _learnt() >= _UPDATES_WITH_NO_ROUND and not Counts.stepped_at
    usual = Counts.rounds >= _ROUNDS and _learnt() >= _UPDATES
    if not (usual or (seconds > _USUAL_SECONDS and _learnt() > 2)):
        return False
    if (Counts.episodes < _EPISODES and seconds < _EPISODE_SECONDS) or seconds < _Watch.next_look:
        return False
    _Watch.next_look = seconds + _TICK_SECONDS
    return not any(emit("is in doubt"))


def _report(ended: bool) -> None:
    facts.progress(Counts.updates, Counts.environment_steps)
    emit("flush")
    if _Watch.began is not None:
        _Watch.began = None
        emit("report")
        counts = {name: getattr(Counts, name) for name in ("updates", "backward_passes", "rounds")}
        facts.tell("watched", ended=ended, **counts)


@contextlib.contextmanager
def watching_to_the_end() -> Iterator[None]:
    """For a training that ends by itself, and is reported on then."""
    _Watch.may_end = False
    yield
    _report(ended=True)


def _tick(may_end: bool) -> None:
    if (now := time.monotonic()) > _Watch.next_progress:
        _Watch.next_progress = now + _TICK_SECONDS
        facts.progress(Counts.updates, Counts.environment_steps)
    if may_end and _Watch.may_end and _Watch.began is not None and _has_seen_enough(_Watch.began):
        _report(ended=False)
        facts.finish()


@on("acted")
def _acted() -> None:
    if _learnt() > _Watch.learnt_at_last_round:
        _Watch.learnt_at_last_round = _learnt()
        Counts.rounds += 1
    _tick(may_end=True)


@on("learning")
def _learning() -> None:
    if _Watch.began is None:
        _Watch.began = time.process_time()
    _tick(may_end=not Counts.in_optimizer)


def _optax_update(real: Any, *args: Any, **kwargs: Any) -> Any:
    """Under `jit` this is called only while the update is compiled, so it counts just once."""
    facts.tell("first update", framework="jax", at=where(), steps=Counts.environment_steps)
    _Watch.began = 0.0
    _report(ended=False)
    facts.finish()


def _watch_torch(_: Any) -> None:
    importlib.import_module(f"{__package__}.torch_hooks").install()


def _forked() -> None:
    """A forked worker counts its own steps, and does not report its parent's training."""
    Counts.environment_steps, _Watch.began = 0, None


def install() -> None:
    for part in (environments, logs, late_start):
        part.install()
    after_import("torch", _watch_torch)
    patch("optax", "apply_updates", _optax_update)
    processes.AT_EXIT.append(lambda: _report(ended=True))
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_forked)
