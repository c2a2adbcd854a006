"""The forward path of a user's own config, on the batches that its own connectors make."""

from __future__ import annotations

import functools
import json
from typing import Any
from unittest.mock import patch

import torch

from ..bench.recorded_layers import mapped, time_against_layers, with_rows
from ..protocol import Block, Recipe
from ..runtime.exceptions import stage
from . import saved
from .building import adapter, configure
from .modules import runner_class
from .user_config import WATCHED

#: Enough for agents that take turns.
_STEPS = 12


def _same(part: Any) -> Any:
    """With this, `mapped` copies the tables of a batch and keeps its tensors."""
    return part


def _sampled(runner: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The batch and the keywords of `forward_inference`, with every policy that has acted."""
    usual, batches, options = runner.module.forward_inference, {}, {}

    def recording(batch: Any, **keywords: Any) -> Any:
        batches.update(mapped(_same, batch))
        options.update(keywords)
        return usual(batch, **keywords)

    with patch.object(runner.module, "forward_inference", recording):
        runner.sample(num_timesteps=_STEPS, explore=False, force_reset=True)
    if not batches:
        raise LookupError("its env runner never calls forward_inference")
    return batches, options


@functools.lru_cache(maxsize=2)
def _acting(recipe_json: str) -> tuple[Any, dict[str, Any], dict[str, Any]]:
    """The module of an env runner in this process, and what the runner gives it."""
    recipe = json.loads(recipe_json)
    with stage("build"):
        config = configure(recipe, seed=None)  # a seed turns deterministic algorithms on
        saved.without_callbacks(config, adapter().default_config(recipe["algorithm"])).validate()
        torch.manual_seed(0)
        runner = runner_class(config)(config=config)
    try:
        with stage("inference"):
            return (runner.module, *_sampled(runner))
    finally:
        WATCHED.clear()
        runner.stop()


def forward(recipe: Recipe, batch: int, seconds: float) -> Block:
    """With several policies, one call runs each on a batch of this size."""
    module, sampled, options = _acting(json.dumps(recipe))
    rows = with_rows(sampled, batch)

    def call() -> Any:
        return module.forward_inference(mapped(_same, rows), **options)  # it may change its batch

    acting = [module[name] for name in sorted(rows)] if hasattr(module, "keys") else [module]
    names = ", ".join(type(each).__name__ for each in acting)
    return time_against_layers(f"forward_inference of {names}", call, batch, seconds)
