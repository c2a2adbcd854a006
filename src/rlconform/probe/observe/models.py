"""Builds an algorithm for an observation space, and reports what its network does."""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Iterator

from ..envs.seeded import Showing
from ..envs.spaces import make_space
from ..protocol import Model, Recipe, Space
from ..runtime.agent import Sampler
from ..runtime.exceptions import Missing, describe, stage, watching_threads
from ..runtime.library import backend_of
from .digest import digests, nan_in
from .layers import Call, graph_calls, torch_calls
from .routing import Experiment
from .training import OutOfTime, train_until


def _forward(sampler: Sampler, observation: Any) -> tuple[list[Call], Any]:
    Showing.shown[:] = [observation]
    try:
        sampler.flush()
        calls, output = (torch_calls if sampler.framework == "torch" else graph_calls)(sampler.act)
    finally:
        Showing.shown.clear()
    return calls, calls[-1].returned if output is None and calls else output


def _train(recipe: Recipe, facts: Model) -> None:
    with watching_threads() as reraise, backend_of(recipe).build(recipe, seed=0) as agent:
        before = digests(agent.weights())

        def moved() -> bool:
            with stage("training step"):
                reraise()
            return digests(agent.weights()) != before

        facts["trained"] = train_until(agent, recipe, moved)
        facts["nan_in"] = nan_in(agent.weights())


@contextlib.contextmanager
def model_facts() -> Iterator[Model]:
    """Yields facts to fill in. An error that ends the block is added to those gathered so far."""
    facts = Model(model=None, parameters=None, leaves=[], trained=None)
    try:
        yield facts
    except Missing:
        raise
    except OutOfTime:
        facts["cut_short"] = True
    except Exception as error:
        facts["error"] = describe(error)


def examine(recipe: Recipe, space: Space, train: bool, most_parameters: int) -> Model:
    env_config = {**recipe["env_config"], "space": space, "actions": recipe["actions"]}
    recipe = {**recipe, "env": recipe["showing"], "env_config": env_config}
    if "own" in recipe:
        recipe["own"] = {**recipe["own"], "keeps_env": False}
    shown = make_space(space)
    with model_facts() as facts:
        with stage("build"):
            sampler = backend_of(recipe).sampler(recipe, seed=0)
        try:
            facts["model"], facts["parameters"] = sampler.model, sampler.parameters
            with stage("first step"):
                forward = functools.partial(_forward, sampler)
                experiment = Experiment(forward, shown, recipe.get("layouts"))
                facts["leaves"] = experiment.follow_all()
        finally:
            sampler.stop()
        if train and sampler.parameters <= most_parameters:
            _train(recipe, facts)
    return facts
