"""Builds an algorithm for an observation space, and reports what its network does."""

from __future__ import annotations

import functools
import sys
from typing import Any

from rlconform_fixtures.envs import Showing, make_space

from ..rllib.adapter import Recipe, Sampler
from ..rllib.library import adapter, built
from ..runtime.exceptions import Missing, describe, stage, watching_threads
from .digest import digests
from .layers import Call, graph_calls, torch_calls
from .routing import Experiment, leaves
from .training import OutOfTime, train_until


def _forward(sampler: Sampler, observation: Any) -> tuple[list[Call], Any]:
    Showing.shown[:] = [observation]
    try:
        sampler.flush()
        calls, output = (torch_calls if sampler.framework == "torch" else graph_calls)(sampler.act)
    finally:
        Showing.shown.clear()
    return calls, calls[-1].returned if output is None and calls else output


def _trains(recipe: Recipe, config: Any) -> bool:
    with watching_threads() as reraise, built(recipe, config) as algorithm:
        before = digests(adapter().weights(algorithm))

        def moved() -> bool:
            with stage("training step"):
                reraise()
            return digests(adapter().weights(algorithm)) != before

        return train_until(algorithm, recipe, moved)


def examine(
    recipe: Recipe, space: dict[str, Any], train: bool, most_parameters: int
) -> dict[str, Any]:
    """An error from the library is one more fact, beside all that was seen before it."""
    env_config = {**recipe["env_config"], "space": space, "actions": recipe["actions"]}
    recipe = {**recipe, "env": recipe["showing"], "env_config": env_config}
    facts: dict[str, Any] = {"model": None, "parameters": None, "leaves": [], "trained": None}
    shown = make_space(space)
    try:
        with stage("build"):
            config = adapter().configure(recipe, seed=0)
            if torch := sys.modules.get("torch"):
                torch.manual_seed(0)  # not every algorithm's sampler does, and facts must repeat
            sampler = adapter().sampler(recipe, config)
        try:
            facts.update(model=sampler.model, parameters=sampler.parameters)
            with stage("first step"):
                experiment = Experiment(functools.partial(_forward, sampler), shown)
                facts["leaves"] = [experiment.follow(*leaf) for leaf in leaves(shown)]
        finally:
            sampler.stop()
        if train and sampler.parameters <= most_parameters:
            facts["trained"] = _trains(recipe, adapter().configure(recipe, seed=0))
    except Missing:
        raise
    except OutOfTime:
        facts["cut_short"] = True
    except Exception as error:
        facts["error"] = describe(error)
    return facts


def settings(recipe: Recipe) -> dict[str, Any]:
    """The names of the settings that the algorithm and its model take."""
    own, model = adapter().setting_names(recipe)
    tables = {"model_table": adapter().model_table, "framework": adapter().framework(recipe)}
    runners = adapter().default_runners(recipe)
    return {"algorithm": sorted(own), "model": sorted(model), "default_runners": runners, **tables}
