"""Counts the CPUs that an algorithm's actors take, and those that it would ask Tune to reserve."""

from __future__ import annotations

import time
from typing import Any

from ..runtime.exceptions import stage
from .adapter import Recipe
from .library import adapter, built

#: Ray's count of free resources lags behind by about a tenth of this.
_SETTLING_SECONDS = 1


def count(recipe: Recipe) -> dict[str, Any]:
    """Outside Tune, where a shortfall cannot hang. It needs a probe that has no other actors."""
    import ray

    config = adapter().configure(recipe, seed=0)
    with built(recipe, config) as algorithm:
        with stage("training step"):
            algorithm.train()
        time.sleep(_SETTLING_SECONDS)
        taken = ray.cluster_resources()["CPU"] - ray.available_resources().get("CPU", 0)
        _, *others = algorithm.default_resource_request(config).bundles  # the first is the trial's
    return {"taken": taken, "reserved": sum(bundle.get("CPU", 0) for bundle in others)}
