"""Turns a project's algorithm and environment into a recipe."""

from rlconform.core.errors import InputError
from rlconform.core.tables import merged
from rlconform.libraries.seam import library_of
from rlconform.probe.protocol import PLAY, READ_SPACES, EnvSpaces, PlayRequest, Recipe, Run
from rlconform.project.config import Environment, Training
from rlconform.target.pool import Job, ProbePool


def episodes(lab: ProbePool, environment: Environment, seed: int) -> Job[PlayRequest, Run]:
    if "gym" not in lab.target.versions:
        lab.target.require("gymnasium")
    return Job(PLAY, {**environment.as_facts(), "seed": seed})


def training_recipe(lab: ProbePool, training: Training, *, for_models: bool = False) -> Recipe:
    """The algorithm's tiny budget, under the project's own settings. The cases choose the seed."""
    library = library_of(training.algorithm)
    recipe = library.recipe(lab.target, library.registered_name(lab.target, training.algorithm))
    if for_models:
        recipe = merged(recipe, {"config": recipe["models"]}) | {"models": {}}
    settings = {key: value for key, value in training.config.items() if key != "seed"}
    where = f"the config of {training.name}"
    recipe = library.with_settings(lab, recipe, settings, where, for_models=for_models)
    recipe["remedies"] = [*recipe["remedies"], *training.functions]
    if not for_models:
        recipe["env"] = "rlconform_probe.envs.user:from_context"
        recipe["env_config"] = dict(training.environment.as_facts())
    return recipe


def spaces_of(lab: ProbePool, environment: Environment) -> EnvSpaces:
    found = lab.run(Job(READ_SPACES, environment.as_facts()))
    if problem := found.get("problem"):
        raise InputError(f"The environment {environment.name} cannot be used: {problem}")
    return found
