"""What an algorithm does under Tune: how its weights change, and which CPUs it reserves."""

from __future__ import annotations

import json
import tempfile
import time
from pathlib import Path
from typing import Any

from ..observe.digest import digests, nan_in
from ..observe.training import ITERATIONS
from ..protocol import Event, Recipe, Reservation, Run
from ..runtime.exceptions import stage
from . import cluster
from .agent import RllibAgent
from .building import adapter, built, configure

#: Ray's count of free resources lags behind by about a tenth of this.
_SETTLING_SECONDS = 1


def trace(recipe: Recipe, seed: int) -> Run:
    """The weights after each iteration of a trial, which runs in a process of Ray's."""
    folder = tempfile.mkdtemp()
    file = Path(folder, "weights.jsonl")

    def note(self: Any, *, result: dict[str, Any], **given: Any) -> None:
        weights = RllibAgent(given.get("algorithm") or given["trainer"]).weights()
        step = result["training_iteration"]
        event = Event(stage="iteration", step=step, tensors=digests(weights))
        with file.open("a") as lines:
            lines.write(json.dumps([event, nan_in(weights)]) + "\n")

    config = adapter().with_callback(configure(recipe, seed), note)
    cluster.start()
    with stage("Tune run"):
        adapter().tune(recipe["algorithm"], config, ITERATIONS, folder)
    events, diverged = zip(*map(json.loads, file.read_text().splitlines()))
    names = adapter().policy_names(config)
    return {"seed": seed, "trace": list(events), "nan_in": diverged[-1], "names": names}


def count_cpus(recipe: Recipe) -> Reservation:
    """Outside Tune, where a shortfall cannot hang. The probe must have no other actors."""
    import ray

    with built(recipe, configure(recipe, seed=0)) as algorithm:
        with stage("training step"):
            algorithm.train()
        time.sleep(_SETTLING_SECONDS)
        taken = ray.cluster_resources()["CPU"] - ray.available_resources().get("CPU", 0)
    unused = configure(recipe, seed=0)  # building may change a config
    _, *others = algorithm.default_resource_request(unused).bundles  # the first is the trial's
    return {"taken": taken, "reserved": sum(bundle.get("CPU", 0) for bundle in others)}
