"""Turns a project's algorithm and environment into a recipe."""

from rlconform.core.errors import InputError
from rlconform.core.verdict import Facts
from rlconform.libraries.rllib import recipes
from rlconform.libraries.rllib.settings import as_changes
from rlconform.project.config import Environment, Training
from rlconform.target.pool import Job, ProbePool

_RUNNER_KEYS = ("num_env_runners", "num_rollout_workers", "num_workers")
#: Some old algorithms default to 32.
_MOST_DEFAULT_RUNNERS = 2


def _require_gym(lab: ProbePool) -> None:
    if "gym" not in lab.target.versions:
        lab.target.require("gymnasium")


def episodes(lab: ProbePool, environment: Environment, seed: int) -> Job:
    _require_gym(lab)
    return Job("user_envs.play", {**environment.as_facts(), "seed": seed})


def training_recipe(lab: ProbePool, training: Training, *, for_models: bool = False) -> Facts:
    """The algorithm's tiny budget, under the project's own settings. The cases choose the seed."""
    recipe = recipes.recipe(lab.target, recipes.registered_name(lab.target, training.algorithm))
    if for_models:
        recipe = recipes.merged(recipe, {"config": recipe["models"]}) | {"models": {}}
    settings = {key: value for key, value in training.config.items() if key != "seed"}
    known = lab.run(Job("models.settings", {"recipe": recipe}))
    if not for_models:  # a model is the same with any number of runners
        recipe["runners"] = min(known["default_runners"], _MOST_DEFAULT_RUNNERS)
    for key in _RUNNER_KEYS:
        recipe["runners"] = settings.pop(key, recipe["runners"])
    recipe = recipes.merged(recipe, as_changes(settings, known, f"the config of {training.name}"))
    recipe["remedies"] = [*recipe["remedies"], *training.functions]
    if for_models:
        return recipe
    made = {"env": "rlconform_probe.user_envs:from_context"}
    return recipe | made | {"env_config": training.environment.as_facts()}


def spaces_of(lab: ProbePool, environment: Environment) -> Facts:
    """Its `space` and its `actions`."""
    found = lab.run(Job("user_envs.spaces", environment.as_facts()))
    if problem := found.get("problem"):
        raise InputError(f"The environment {environment.name} cannot be used: {problem}")
    return found
