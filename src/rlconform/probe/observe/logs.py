"""Trains an RLlib algorithm as a user would, and says where its logs are."""

from __future__ import annotations

import tempfile
from typing import Any

from ..rllib import cluster
from ..rllib.adapter import Recipe
from ..rllib.library import adapter, built
from ..runtime.exceptions import stage


def write(recipe: Recipe, via: str, iterations: int, late_metric: str) -> dict[str, Any]:
    """Train through Tune or through `train()`. The last iteration brings a new metric."""

    def add_late_metric(self: Any, *, result: dict[str, Any], **_: Any) -> None:
        if result["training_iteration"] >= iterations:
            result[late_metric] = result["training_iteration"] / 7

    recipe = {**recipe, "config": {**recipe["config"], **recipe["evaluation"]}}
    config = adapter().with_callback(adapter().configure(recipe, seed=0), add_late_metric)
    if via == "tune":
        cluster.start()
        with stage("Tune run"):
            folder = adapter().tune(recipe["algorithm"], config, iterations, tempfile.mkdtemp())
    else:
        with built(recipe, config) as algorithm, stage("training step"):
            folder = algorithm.logdir
            for _ in range(iterations):
                algorithm.train()
    return {"folder": str(folder)}
