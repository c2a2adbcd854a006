"""Builds an algorithm for an observation space, and reports what its network does."""

from __future__ import annotations

import functools
from typing import Any

from rlconform_fixtures.envs import make_space

from .adapters.base import Recipe
from .digest import digests
from .faults import Missing, describe, stage, watching_threads
from .layers import Call, torch_calls
from .rllib import adapter, built
from .routing import Experiment, leaves
from .training import train_until


def _forward(algorithm: Any, observation: Any) -> tuple[list[Call], Any]:
    calls, output = torch_calls(lambda: adapter().act(algorithm, observation))
    return calls, calls[-1].returned if output is None and calls else output


def examine(recipe: Recipe, space: dict[str, Any], train: bool) -> dict[str, Any]:
    """An error from the library is one more fact, beside all that was seen before it."""
    env_config = {**recipe["env_config"], "space": space, "actions": recipe["actions"]}
    recipe = {**recipe, "env": "envs.Showing", "env_config": env_config}
    facts: dict[str, Any] = {"model": None, "parameters": None, "leaves": [], "trained": None}
    try:
        with stage("build"):
            config = adapter().configure(recipe, seed=0)
        with watching_threads() as reraise, built(recipe, config) as algorithm:
            facts["model"], facts["parameters"] = adapter().model(algorithm)
            shown = make_space(space)
            with stage("first step"):
                experiment = Experiment(functools.partial(_forward, algorithm), shown)
                facts["leaves"] = [experiment.follow(*leaf) for leaf in leaves(shown)]
            if train:
                before = digests(adapter().weights(algorithm))

                def moved() -> bool:
                    with stage("training step"):
                        reraise()
                    return digests(adapter().weights(algorithm)) != before

                facts["trained"] = train_until(algorithm, recipe, moved)
    except Missing:
        raise
    except Exception as error:
        facts["error"] = describe(error)
    return facts
