"""Builds an algorithm on the numbered environment, and lists the settings of its update."""

from __future__ import annotations

import contextlib
import inspect
import re
import tempfile
from typing import Any, Iterator

from ...envs.numbered import for_evaluation
from ...observe.exact.training import Training, recipe_to_save
from ...protocol import Recipe, Settings
from ...runtime.exceptions import stage
from .. import learner_threads
from ..building import adapter, built, configure
from .training import AlgorithmTraining


def _settings(recipe: Recipe) -> Settings:
    settings = dict(vars(adapter().default_config(recipe["algorithm"])))
    for name, value in {**recipe["config"], **recipe.get("varied", {})}.items():
        held = settings.get(name)
        are_tables = isinstance(held, dict) and isinstance(value, dict)
        settings[name] = {**held, **value} if are_tables else value  # type: ignore[dict-item]
    return settings


def config_of(recipe: Recipe, seed: int) -> Any:
    config = configure({**recipe, "offline": False}, seed)
    return config.training(**recipe.get("varied", {}))


@contextlib.contextmanager
def build_to_watch(recipe: Recipe, seed: int) -> Iterator[Training]:
    if recipe["offline"]:
        from .offline import OfflineTraining

        with stage("build"):
            training = OfflineTraining(recipe, _settings(recipe), config_of(recipe, seed), seed)
        yield training
        return
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as checkpoint:
        if "varied" not in recipe:
            evaluated = {"env_config": for_evaluation(recipe["env_config"], folder)}
            evaluated.update(recipe["evaluation"].get("evaluation_config", {}))
            evaluation = {**recipe["evaluation"], "evaluation_config": evaluated}
            recipe = {**recipe, "config": {**recipe["config"], **evaluation}}
        saved = _saved(recipe, seed, checkpoint) if "saved_with" in recipe else None
        with built(recipe, config_of(recipe, seed)) as algorithm:
            if saved:
                with stage("restore"):
                    algorithm.restore(saved)
            settings = _settings(recipe)
            # The restored algorithm must use the settings that it shows.
            settings.update({name: algorithm.config[name] for name in recipe.get("saved_with", ())})
            yield AlgorithmTraining(recipe, settings, algorithm)
        learner_threads.end_all()  # another training may follow within this case


def _saved(recipe: Recipe, seed: int, folder: str) -> str:
    earlier = recipe_to_save(recipe, evaluation_interval=None)
    with built(earlier, config_of(earlier, seed)) as algorithm, stage("save"):
        return adapter().save(algorithm, folder)


def numeric_settings(recipe: Recipe) -> dict[str, float | None]:
    """Those of the config's `training` methods, without the deprecated ones."""
    settings, found = _settings(recipe), {}
    for base in type(adapter().default_config(recipe["algorithm"])).__mro__:
        if "training" not in vars(base):
            continue
        for name, parameter in inspect.signature(vars(base)["training"]).parameters.items():
            kinds = set(re.findall(r"\w+", str(parameter.annotation)))
            is_number = kinds & {"int", "float", "LearningRateOrSchedule"}
            is_table = kinds & {"Dict", "dict", "List", "Callable"} or name.endswith("_schedule")
            value = settings.get(name)
            if is_number and not is_table and parameter.default != -1 and type(value) is not list:
                found[name] = value if type(value) in (int, float) else None
    return found
