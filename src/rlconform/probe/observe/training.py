"""Trains an algorithm briefly, and traces it."""

from __future__ import annotations

import contextlib
import os
import sys
import tempfile
import time
from typing import Any, Callable, Iterator

from ..protocol import Recipe, Run
from ..runtime.agent import Agent
from ..runtime.devices import require_device
from ..runtime.exceptions import stage, watching_threads
from ..runtime.library import backend_of
from .checkpoints.members import optimised_by
from .digest import Trace, devices, digests, nan_in

ITERATIONS = 3
#: Enough for a learner thread to send weights back to the samplers twice.
_THREADED_UPDATES = 24
#: An algorithm with no thread or remote runner is given up on after this many iterations.
_MOST_ITERATIONS = 40
_TIME_LIMIT_SECONDS = 90


class OutOfTime(Exception):
    """Our own limit has ended a training, which says nothing about the library."""


def time_limit() -> Callable[[], bool]:
    """Starts the clock of one training. The function says whether its time is over."""
    deadline = time.monotonic() + float(os.environ.get("RLCONFORM_PATIENCE", _TIME_LIMIT_SECONDS))
    return lambda: time.monotonic() > deadline


@contextlib.contextmanager
def after_each_update(note: Callable[[Any], None]) -> Iterator[bool]:
    """Call `note` with each torch optimizer that has stepped. Yields whether that is possible."""
    module = sys.modules.get("torch.optim.optimizer")
    register = getattr(module, "register_optimizer_step_post_hook", None)
    with register(lambda optimizer, *_: note(optimizer)) if register else contextlib.nullcontext():
        yield register is not None


def train_until(agent: Agent, recipe: Recipe, enough: Callable[[], bool]) -> bool:
    """Call `train` until `enough`, or until it is clear that this will not come."""
    is_late, calls = time_limit(), 0
    is_asynchronous = recipe["threaded"] or recipe["runners"]
    while is_asynchronous or calls < _MOST_ITERATIONS:
        with stage("training step"):
            agent.train(agent.iteration_steps)
        calls += 1
        if enough():
            return True
        if is_late():
            raise OutOfTime
        if recipe["runners"]:  # without runners, a pause would hide a race with a learner thread
            time.sleep(0.01)  # `train` may return at once, and leave the workers no core
    return False


def trace(recipe: Recipe, device: str, seed: int) -> Run:
    from . import streams  # it needs Gym, and the torch trainers use this module without it

    folder = tempfile.mkdtemp()
    watched = not (recipe["offline"] or "policies" in recipe or recipe.get("unwrapped"))
    require_device(device)
    if device == "cuda":
        # torch then names any kernel that is not deterministic. A library's seeding may omit this.
        sys.modules["torch"].use_deterministic_algorithms(True)
    recorded, cut_short = Trace(), False
    building = backend_of(recipe).build(recipe, seed, device, folder if watched else None)
    with watching_threads() as reraise, building as agent:
        weights = agent.weights()
        names = {id(tensor): name for name, tensor in weights.items()}
        latest = digests(weights)
        recorded.add_digests("initial weights", latest)

        def note(optimizer: Any) -> None:
            named = {names[id(p)]: p for p in optimised_by(optimizer) if id(p) in names}
            if named and not (in_thread and recorded.counts["optimizer step"] >= _THREADED_UPDATES):
                gradients = {name: p.grad for name, p in named.items() if p.grad is not None}
                recorded.add("gradients", gradients)
                recorded.add("optimizer step", named)

        def enough() -> bool:
            nonlocal latest
            reraise()
            if in_thread:  # weights read from this thread would be caught in mid-update
                return recorded.counts["optimizer step"] >= _THREADED_UPDATES
            before, latest = latest, digests(agent.weights())
            if latest != before or not recipe["learns"]:
                recorded.add_digests("iteration", latest)
            return recorded.counts["iteration"] >= ITERATIONS

        def all_stepped() -> bool:
            full = [s for s in streams.read(folder).values() if len(s) >= streams.STEPS]
            return len(full) >= recipe["runners"]

        try:
            with after_each_update(note) as hooked:
                in_thread = hooked and recipe["threaded"] and not agent.learns_remotely
                train_until(agent, recipe, enough)
            # An asynchronous algorithm may finish on one runner's samples before another has begun.
            if watched and recipe["threaded"] and not all_stepped():
                train_until(agent, recipe, all_stepped)
        except OutOfTime:
            cut_short = True
        diverged = nan_in(agent.weights())
    sampled = streams.read(folder)
    steps = [event for stream in sampled.values() for event in stream]
    return {
        "seed": seed,
        "learns": recipe["learns"],
        "trace": recorded.events if recipe["learns"] else steps,
        "nan_in": diverged,
        "streams": sampled,
        "cut_short": cut_short,
        "asked_device": device,
        "weights_on": [] if recipe.get("learns_on_runners") else devices(weights),
        "names": list(agent.hashed_names),
    }
