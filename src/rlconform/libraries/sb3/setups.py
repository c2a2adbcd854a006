"""A team's own setup as a recipe. libraries/setups.py describes each function."""

import zipfile
from dataclasses import replace

from rlconform.core.errors import InputError
from rlconform.core.tables import merged
from rlconform.libraries.sb3 import recipes
from rlconform.libraries.sb3.settings import as_config
from rlconform.libraries.setups import Asked, Plan, fitted_to, on_a_stand_in
from rlconform.probe.protocol import READ_SOURCE, SETTINGS, EnvRequest, Fitted, Recipe
from rlconform.probe.protocol.setups import OWN_ENV, Own, Source
from rlconform.questions.models.layouts import check_layouts
from rlconform.target.pool import Job, ProbePool

_DEFAULT_SAVE = (
    "it is saved as CheckpointCallback does by default; if you save VecNormalize's statistics, "
    "set save_vecnormalize = true"
)


def environment(given: EnvRequest) -> EnvRequest:
    return given


def _own(asked: Asked) -> Own:
    own = Own(folder=str(asked.folder), imports=list(asked.imports), notes=[])
    return own | {"source": asked.source} if asked.source else own


def claims(lab: ProbePool, asked: Asked) -> bool:
    if asked.source.endswith(".zip") or zipfile.is_zipfile(asked.source):
        return True
    if ":" not in asked.source or not lab.target.has_library(recipes.NAME):
        return False
    (source,) = lab.each([Job(READ_SOURCE, {"library": recipes.NAME, "own": _own(asked)})])
    return source.get("claimed", False)


def _read_source(lab: ProbePool, asked: Asked) -> tuple[Asked, Source]:
    lab.target.require_library(recipes.NAME, recipes.TITLE)
    (source,) = lab.each([Job(READ_SOURCE, {"library": recipes.NAME, "own": _own(asked)})])
    if problem := source.get("problem"):
        raise InputError(f"{asked.source} cannot be loaded: {problem}")
    is_given = asked.env or asked.space
    if is_given and "env" in source:
        raise InputError(
            f"{asked.source} makes its own environment; to give it another, let it take `env`"
        )
    if not is_given and "spaces" in source:
        asked = replace(asked, **source["spaces"])
    elif not is_given and "env" not in source:
        raise InputError(
            f"{asked.source} takes an environment; list one under environments, or give --env"
        )
    return replace(asked, algorithm=source["algorithm"] or recipes.ANY), source


def _recipe(lab: ProbePool, asked: Asked, examined: bool, full_size: bool) -> Recipe:
    recipe = recipes.recipe(lab.target, recipes.registered_name(lab.target, asked.algorithm))
    own = _own(asked) | {"functions": list(asked.functions), "examined": examined}
    own |= {"full_size": full_size, "keeps_env": not (asked.env or asked.space)}
    recipe |= {"own": own, "layouts": asked.layouts}
    if asked.space and not asked.env:
        return on_a_stand_in(recipe, asked)
    return recipe | {"env": OWN_ENV, "env_config": dict(asked.env or {})}


def _with_settings(lab: ProbePool, asked: Asked, recipe: Recipe, typed: bool) -> Recipe:
    (known,) = lab.each([Job(SETTINGS, {"recipe": recipe})])
    settings = {key: value for key, value in asked.settings.items() if key != "seed" and typed}
    config = as_config(settings, known, asked.where, asked.folder)
    recipe["own"]["budget"] = [key for key in recipe["config"] if key not in config]
    return merged(recipe, {"config": config})


def plan(lab: ProbePool, asked: Asked, *, examined: bool, full_size: bool) -> Plan:
    source = Source()

    def fit(typed: bool = True) -> tuple[Recipe, Fitted]:
        recipe = _with_settings(lab, asked, _recipe(lab, asked, examined, full_size), typed)
        return recipe, fitted_to(lab, asked, recipe)

    if asked.source:
        asked, source = _read_source(lab, asked)
        asked = replace(asked, algorithm=fit(typed=False)[1]["algorithm"])
    recipe, fitted = fit()
    check_layouts(asked.where, asked.layouts, fitted["agents"])
    notes = []
    if source.get("form") == "saved" and not asked.env:
        notes.append("its environment is not known here, so one with its spaces stood in")
    if fitted.get("normalizes") and not examined and "save_vecnormalize" not in recipe["config"]:
        notes.append(_DEFAULT_SAVE)
    return Plan(recipe, fitted | {"notes": notes}, source)
