"""Trains an RLlib algorithm briefly, and traces it."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, Iterator

from ..rllib import cluster
from ..rllib.adapter import Recipe
from ..rllib.library import adapter, built
from ..runtime.exceptions import stage, watching_threads
from . import streams
from .digest import Trace, devices, digests

_ITERATIONS = 3
#: Enough for a learner thread to send weights back to the samplers twice.
_THREADED_UPDATES = 24
#: An algorithm that waits for nobody, and has not trained by then, never will.
_PATIENCE_ITERATIONS = 40
_PATIENCE_SECONDS = 90


class OutOfTime(Exception):
    """Our own limit has ended a training, which says nothing about the library."""


@contextlib.contextmanager
def after_each_update(note: Callable[[Any], None]) -> Iterator[bool]:
    """Call `note` with each torch optimizer that has stepped. Yields whether that is possible."""
    module = sys.modules.get("torch.optim.optimizer")
    register = getattr(module, "register_optimizer_step_post_hook", None)
    with register(lambda optimizer, *_: note(optimizer)) if register else contextlib.nullcontext():
        yield register is not None


def train_until(algorithm: Any, recipe: Recipe, enough: Callable[[], bool]) -> bool:
    """Call `train` until `enough`, or until it is clear that this will not come."""
    seconds = float(os.environ.get("RLCONFORM_PATIENCE", _PATIENCE_SECONDS))
    deadline, calls = time.monotonic() + seconds, 0
    waits = recipe["threaded"] or recipe["runners"]
    while waits or calls < _PATIENCE_ITERATIONS:
        with stage("training step"):
            algorithm.train()
        calls += 1
        if enough():
            return True
        if time.monotonic() > deadline:
            raise OutOfTime
        if recipe["runners"]:  # with none, a pause would hide a race with the learner thread
            time.sleep(0.01)  # `train` may return at once, and leave the workers no core
    return False


def trace(recipe: Recipe, device: str, seed: int) -> dict[str, Any]:
    folder = tempfile.mkdtemp()
    watched = not (recipe["offline"] or "policies" in recipe or recipe.get("unwrapped"))
    config = adapter().configure(recipe, seed, device, folder if watched else None)
    if device == "cuda":
        # RLlib's seed does this on CPU builds only. With it, torch names a kernel that varies.
        sys.modules["torch"].use_deterministic_algorithms(True)
    recorded, cut_short = Trace(), False
    with watching_threads() as reraise, built(recipe, config) as algorithm:
        weights = adapter().weights(algorithm)
        names = {id(tensor): name for name, tensor in weights.items()}
        recorded.add("initial weights", weights)
        latest = digests(weights)

        def note(optimizer: Any) -> None:
            stepped = [p for group in optimizer.param_groups for p in group["params"]]
            named = {names[id(p)]: p for p in stepped if id(p) in names}
            if named and not (in_thread and recorded.counts["optimizer step"] >= _THREADED_UPDATES):
                gradients = {name: p.grad for name, p in named.items() if p.grad is not None}
                recorded.add("gradients", gradients)
                recorded.add("optimizer step", named)

        def enough() -> bool:
            nonlocal latest
            reraise()
            if in_thread:  # weights read from this thread would be caught in mid-update
                return recorded.counts["optimizer step"] >= _THREADED_UPDATES
            now = adapter().weights(algorithm)
            if digests(now) != latest or not recipe["learns"]:
                latest = digests(now)
                recorded.add("iteration", now)
            return recorded.counts["iteration"] >= _ITERATIONS

        try:
            with after_each_update(note) as hooked:
                in_thread = (
                    hooked and recipe["threaded"] and not adapter().learns_remotely(algorithm)
                )
                train_until(algorithm, recipe, enough)
            if watched and recipe["runners"]:
                _await_runners(algorithm, recipe, folder)
        except OutOfTime:
            cut_short = True
    sampled = streams.read(folder)
    steps = [event for stream in sampled.values() for event in stream]
    return {
        "seed": seed,
        "learns": recipe["learns"],
        "trace": recorded.events if recipe["learns"] else steps,
        "streams": sampled,
        "cut_short": cut_short,
        "asked_device": device,
        "weights_on": [] if recipe.get("learns_on_runners") else devices(weights),
        "names": adapter().names_in_play(config),
    }


def trace_in_tune(recipe: Recipe, seed: int) -> dict[str, Any]:
    """The weights after each iteration of a Tune trial, which runs in a process of Ray's."""
    folder = tempfile.mkdtemp()
    file = Path(folder, "weights.jsonl")

    def note(self: Any, *, result: dict[str, Any], **given: Any) -> None:
        weights = adapter().weights(given.get("algorithm") or given["trainer"])
        event = {"stage": "iteration", "step": result["training_iteration"]}
        with file.open("a") as lines:
            lines.write(json.dumps({**event, "tensors": digests(weights)}) + "\n")

    config = adapter().with_callback(adapter().configure(recipe, seed), note)
    cluster.start()
    with stage("Tune run"):
        adapter().tune(recipe["algorithm"], config, _ITERATIONS, folder)
    events = [json.loads(line) for line in file.read_text().splitlines()]
    return {"seed": seed, "trace": events, "names": adapter().names_in_play(config)}


def _await_runners(algorithm: Any, recipe: Recipe, folder: str) -> None:
    """An asynchronous algorithm may finish on one runner's samples before the other has begun."""

    def all_stepped() -> bool:
        full = [s for s in streams.read(folder).values() if len(s) >= streams.STEPS]
        return len(full) >= recipe["runners"]

    if recipe["threaded"] and not all_stepped():
        train_until(algorithm, recipe, all_stepped)
