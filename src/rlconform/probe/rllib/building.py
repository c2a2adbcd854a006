"""Chooses the adapter for the target's RLlib, and builds algorithms from recipes."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import sys
from typing import Any, Callable, ContextManager, Iterator
from unittest.mock import patch

from ..protocol import SIMULATED, Recipe
from ..runtime import shortcuts, state
from ..runtime.devices import torch_name
from ..runtime.exceptions import Missing, needing_packages, stage
from . import cluster, learner_threads
from .adapter import Adapter

_PATCHES = contextlib.ExitStack()


@functools.lru_cache(maxsize=None)
def adapter() -> Adapter:
    """The newest API generation that the target's own PPO uses."""
    with shortcuts.lasting_imports(), needing_packages("RLlib"):
        importlib.import_module("ray.rllib")
    state.RESETS += [_unsort_episodes, learner_threads.end_all, _PATCHES.close]
    from .modules import ModuleAdapter
    from .policies import PolicyAdapter
    from .ray1 import Ray1Adapter

    if importlib.util.find_spec("ray.rllib.algorithms") is None:
        return Ray1Adapter()
    ppo = ModuleAdapter().algorithm_class("PPO").get_default_config()
    on_modules = getattr(ppo, "enable_env_runner_and_connector_v2", False)
    return ModuleAdapter() if on_modules else PolicyAdapter()


def configure(
    recipe: Recipe, seed: int | None, device: str = "cpu", streams: str | None = None
) -> Any:
    """The config of a recipe. With `streams`, env runners record their steps in that folder."""
    generation = adapter()  # first, since it reports the packages that RLlib lacks
    if (device := recipe.get("device", device)) == SIMULATED:
        _learn_on_simulated_device()
    if "own" not in recipe:
        return generation.configure(recipe, seed, device, streams)
    from .user_config import as_written, fitted

    written = as_written(generation, recipe, seed)
    return fitted(generation, recipe, written, seed, device, streams)[0]


def _learn_on_simulated_device() -> None:
    """Until the case ends. As with a GPU, the env runners stay on the CPU."""
    home = "ray.rllib.core.learner.torch.torch_learner"
    learners = importlib.import_module(home) if adapter().name == "modules" else None
    if not hasattr(learners, "get_device"):
        reason = "this Ray's learner cannot be put on the simulated device"
        raise Missing(SIMULATED, reason, "Use a later Ray.")
    device = sys.modules["torch"].device(torch_name(SIMULATED))
    _PATCHES.enter_context(patch.object(learners, "get_device", lambda *_, **__: device))


def _unsort_episodes() -> None:
    """The remedy `order_agents` changes a module of RLlib, which would hide the fault later."""
    if episodes := sys.modules.get("ray.rllib.env.multi_agent_episode"):
        vars(episodes).pop("set", None)


@contextlib.contextmanager
def running(make: Callable[[], Any], stage_name: str = "build") -> Iterator[Any]:
    """The algorithm that `make` returns. It is stopped in the end, with its learner threads."""
    cluster.start()
    with contextlib.ExitStack() as stack:
        stack.callback(learner_threads.stop_all_but, learner_threads.learner_threads())
        with stage(stage_name):
            algorithm = make()
        stack.callback(algorithm.stop)
        yield algorithm


def built(recipe: Recipe, config: Any) -> ContextManager[Any]:
    return running(lambda: adapter().class_for(recipe["algorithm"], config)(config=config))
