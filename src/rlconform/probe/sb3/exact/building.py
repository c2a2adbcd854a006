"""Builds a model on the numbered environment, and chooses the rule that it is held to."""

from __future__ import annotations

import contextlib
import copy
import inspect
import tempfile
from typing import Any, Iterator

from stable_baselines3.common.logger import Logger

from ...observe.exact.training import recipe_to_save
from ...protocol import Recipe
from ...runtime.exceptions import stage
from ...runtime.named import resolve
from .. import algorithms
from ..building import RUN_SETTINGS, built
from .off_policy import DQNTraining, SACTraining, TD3Training
from .on_policy import OnPolicyTraining
from .training import Sb3Training

_TRAININGS: dict[str, Any] = {
    "DQN": DQNTraining,
    "SAC": SACTraining,
    "TD3": TD3Training,
    "DDPG": TD3Training,
}


@contextlib.contextmanager
def build_to_watch(recipe: Recipe, seed: int) -> Iterator[Sb3Training]:
    recipe = {**recipe, "config": {**recipe["config"], **recipe.get("varied", {})}}
    cls = algorithms.registry()[recipe["algorithm"]]
    settings = {
        **algorithms.defaults(cls),
        **RUN_SETTINGS,
        **resolve(copy.deepcopy(recipe["config"])),
    }
    with built(recipe, seed) as made:
        model = made.model
        if "saved_with" in recipe:
            changes = {name: settings[name] for name in recipe["saved_with"]}
            model = _restored(recipe, seed, model.env, changes)
        yield _TRAININGS.get(cls.__name__, OnPolicyTraining)(recipe, model, settings)


def _restored(recipe: Recipe, seed: int, env: Any, changes: dict[str, Any]) -> Any:
    """The manual says that the keywords of `load` change the saved model."""
    saved = recipe_to_save(recipe)
    with built(saved, seed) as earlier, tempfile.TemporaryDirectory() as folder, stage("restore"):
        earlier.model.save(f"{folder}/model")
        model = type(earlier.model).load(f"{folder}/model", env, "cpu", **changes)
    model.set_logger(Logger(None, []))
    return model


def numeric_settings(recipe: Recipe) -> dict[str, float | None]:
    cls, found = algorithms.registry()[recipe["algorithm"]], {}
    for name, parameter in inspect.signature(cls.__init__).parameters.items():
        kinds = str(parameter.annotation).replace("[[float], float]", "")
        if "float" in kinds or "int" in kinds:
            value = recipe["config"].get(name, parameter.default)
            found[name] = value if type(value) in (int, float) else None
    return found
