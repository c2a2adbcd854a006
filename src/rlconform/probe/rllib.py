"""Chooses the adapter for the target's RLlib, and builds algorithms from recipes."""

from __future__ import annotations

import contextlib
import functools
import importlib
from typing import Any, Iterator

from . import cluster
from .adapters.base import Adapter, Recipe
from .faults import needing_packages, stage


@functools.lru_cache(maxsize=None)
def adapter() -> Adapter:
    """The newest API generation that the target's own PPO uses."""
    with needing_packages("RLlib"):
        importlib.import_module("ray.rllib")
    from .adapters.modules import ModuleAdapter

    return ModuleAdapter()


def registry() -> dict[str, Any]:
    return {"adapter": adapter().name, "algorithms": sorted(adapter().registry())}


@contextlib.contextmanager
def built(recipe: Recipe, config: Any) -> Iterator[Any]:
    cluster.start()
    with stage("build"):
        algorithm = adapter().algorithm_class(recipe["algorithm"])(config=config)
    try:
        yield algorithm
    finally:
        adapter().stop(algorithm)
