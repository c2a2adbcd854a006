"""Turns a team's Stable-Baselines3 setup into a recipe."""

import zipfile
from dataclasses import replace

from rlconform.core.errors import InputError
from rlconform.core.tables import merged
from rlconform.core.verdict import not_run
from rlconform.libraries.interface import Library
from rlconform.libraries.sb3 import zoo
from rlconform.libraries.sb3.checkpoint_files import ANY
from rlconform.libraries.sb3.settings import as_config
from rlconform.libraries.setups import Asked, Plan, fitted_to, on_a_stand_in, probed_source
from rlconform.libraries.yaml_files import is_yaml
from rlconform.probe.protocol import READ_SOURCE, SETTINGS, Recipe, SettingNames
from rlconform.probe.protocol.setups import OWN_ENV, Own, Source
from rlconform.questions.models.layouts import check_layouts
from rlconform.target.pool import Job, ProbePool

_DEFAULT_SAVE = (
    "it is saved as CheckpointCallback does by default; if you save VecNormalize's statistics, "
    "set save_vecnormalize = true"
)


def _own(asked: Asked) -> Own:
    own = Own(folder=str(asked.folder), imports=list(asked.imports), notes=[])
    return own | {"source": asked.source} if asked.source else own


def claims(library: Library, probes: ProbePool, asked: Asked) -> bool:
    if asked.source.endswith(".zip") or zipfile.is_zipfile(asked.source):
        return True
    if is_yaml(asked.source):
        return zoo.is_zoo(asked.source)
    if ":" not in asked.source or not library.is_installed(probes.target):
        return False
    (source,) = probes.each([Job(READ_SOURCE, {"library": library.NAME, "own": _own(asked)})])
    return source.get("claimed", False)


def _completed(asked: Asked, source: Source) -> Asked:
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
    return replace(asked, algorithm=source["algorithm"] or ANY)


def _recipe(
    library: Library, probes: ProbePool, asked: Asked, examined: bool, full_size: bool
) -> Recipe:
    recipe = library.recipe(probes.target, library.registered_name(probes.target, asked.algorithm))
    own = _own(asked) | {"functions": list(asked.functions), "examined": examined}
    own |= {"full_size": full_size, "keeps_env": not (asked.env or asked.space)}
    recipe |= {"own": own, "layouts": asked.layouts}
    if asked.space and not asked.env:
        return on_a_stand_in(recipe, asked)
    return recipe | {"env": OWN_ENV, "env_config": dict(asked.env or {})}


def _with_settings(asked: Asked, recipe: Recipe, known: SettingNames) -> Recipe:
    settings = {key: value for key, value in asked.settings.items() if key != "seed"}
    config = as_config(settings, known, asked.where, asked.folder)
    recipe["own"]["budget"] = [key for key in recipe["config"] if key not in config]
    return merged(recipe, {"config": config})


def _from_zoo(
    library: Library, probes: ProbePool, asked: Asked, examined: bool, full_size: bool
) -> Recipe:
    """The entry's settings are `filed`, so that the budget may shrink them."""
    entry = zoo.read_entry(asked.source, asked.env)
    name, notes = zoo.algorithm_of(asked.source, asked.algorithm)
    if name == "ARS":
        raise not_run("gradients", "ARS does not learn by gradients")
    library.require(probes.target)
    if name in zoo.CONTRIBUTED:
        probes.target.require("sb3-contrib")
    env = None if asked.space and not asked.env else zoo.environment_of(entry, asked)
    asked = replace(asked, source="", env=env, algorithm=f"SB3_{zoo.CONTRIBUTED.get(name, name)}")
    recipe = merged(_recipe(library, probes, asked, examined, full_size), {"config": {"n_envs": 2}})
    if name in zoo.CONTRIBUTED:
        recipe["own"]["algorithm_class"] = f"sb3_contrib:{name}"
    (known,) = probes.each([Job(SETTINGS, {"recipe": recipe | {"algorithm": f"SB3_{name}"}})])
    filed = as_config(entry.settings, known, entry.where, asked.folder) | entry.extras
    if "policy" in filed:  # a fix looks for it among the typed settings
        asked = replace(asked, settings={"policy": filed.pop("policy"), **asked.settings})
    recipe["own"] |= {"filed": filed, "notes": [*notes, *entry.notes]}
    return _with_settings(asked, recipe, known)


def plan(
    library: Library, probes: ProbePool, asked: Asked, *, examined: bool, full_size: bool
) -> Plan:
    source = Source()

    def recipe_for(asked: Asked) -> Recipe:
        if is_yaml(asked.source):
            return _from_zoo(library, probes, asked, examined, full_size)
        recipe = _recipe(library, probes, asked, examined, full_size)
        (known,) = probes.each([Job(SETTINGS, {"recipe": recipe})])
        return _with_settings(asked, recipe, known)

    if asked.source and not is_yaml(asked.source):
        library.require(probes.target)
        source = probed_source(probes, library, asked, _own(asked))
        asked = _completed(asked, source)
        untyped = fitted_to(probes, asked, recipe_for(replace(asked, settings={})))
        asked = replace(asked, algorithm=untyped["algorithm"])
    recipe = recipe_for(asked)
    fitted = fitted_to(probes, asked, recipe)
    check_layouts(asked.where, asked.layouts, fitted["agents"])
    notes = list(recipe["own"]["notes"])
    if source.get("form") == "saved" and not asked.env:
        notes.append("its environment is not known here, so one with its spaces stood in")
    given = {*recipe["config"], *recipe["own"].get("filed", ())}
    if fitted.get("normalizes") and not examined and "save_vecnormalize" not in given:
        notes.append(_DEFAULT_SAVE)
    return Plan(recipe, fitted | {"notes": notes}, source)
