"""Turns a team's RLlib setup into a recipe."""

import copy
from dataclasses import replace
from pathlib import Path
from typing import cast

from rlconform.core.errors import InputError
from rlconform.core.tables import merged
from rlconform.libraries.interface import Library
from rlconform.libraries.rllib.experiments import is_experiment, read_experiment
from rlconform.libraries.rllib.setting_checks import check_fitted
from rlconform.libraries.rllib.settings import RUNNER_KEYS, as_changes
from rlconform.libraries.setups import Asked, Plan, fitted_to, on_a_stand_in, probed_source
from rlconform.probe.protocol import READ_SPACES, SETTINGS, EnvRequest, Fitted, Recipe, Settings
from rlconform.probe.protocol.setups import OWN_ENV, Own, Source
from rlconform.questions.models.layouts import check_layouts
from rlconform.questions.models.setting_values import located
from rlconform.target.pool import Job, ProbePool

_DEFAULT_SEQUENCE = 20


def environment(given: EnvRequest) -> EnvRequest:
    if not is_experiment(given["name"]):
        return given
    found = read_experiment(given["name"])
    if not found.env:
        raise InputError(f"{given['name']}: it names no environment")
    name = located(found.env, Path(given["folder"]))
    return given | {"name": name, "config": merged(found.env_config, given["config"])}


def _env_request(asked: Asked, name: str) -> EnvRequest:
    return {"name": name, "folder": str(asked.folder), "config": {}, "imports": list(asked.imports)}


def _completed(asked: Asked, source: Source, own: Own) -> Asked:
    """Fills in the algorithm, and the environment where the source has none that we can make."""
    asked = replace(asked, algorithm=source["algorithm"] or asked.algorithm)
    if asked.env or asked.space or "env" in source:
        return asked
    if spaces := source.get("spaces"):
        own["notes"].append("its environment is not known here, so one with its spaces stood in")
        return replace(asked, **spaces)
    if name := source.get("unknown_env"):
        raise InputError(
            f"{asked.source} trains on {name!r}, which nothing has registered; name the module "
            "that does under imports, or with --import"
        )
    raise InputError(f"{asked.source} names no environment; list one under environments, or --env")


def _base_recipe(library: Library, probes: ProbePool, asked: Asked, source: Source) -> Recipe:
    if source.get("is_new"):
        return copy.deepcopy(library.recipes(probes.target).common) | {"algorithm": asked.algorithm}
    if not asked.algorithm:
        raise InputError(f"{asked.source} does not say which algorithm it is for")
    return library.recipe(probes.target, library.registered_name(probes.target, asked.algorithm))


def _with_env(recipe: Recipe, asked: Asked) -> Recipe:
    if asked.space and not asked.env:
        return on_a_stand_in(recipe, asked)
    recipe["own"]["keeps_env"] = asked.env is None
    env = environment(asked.env or _env_request(asked, asked.source))
    return recipe | {"env": OWN_ENV, "env_config": dict(env)}


def _pop_runners(settings: Settings) -> int | None:
    given = [settings.pop(key) for key in RUNNER_KEYS if key in settings]
    return given[-1] if given else None


def _give_lstm_a_length(filed: Settings, typed: Settings, table: str) -> None:
    """RLlib has a default `max_seq_len` only where the settings are a DefaultModelConfig."""
    tables = [settings[table] for settings in (filed, typed) if settings.get(table)]
    if any(t.get("use_lstm") for t in tables) and not any("max_seq_len" in t for t in tables):
        tables[0]["max_seq_len"] = _DEFAULT_SEQUENCE


def plan(
    library: Library, probes: ProbePool, asked: Asked, *, examined: bool, full_size: bool
) -> Plan:
    library.require(probes.target)
    own = Own(folder=str(asked.folder), imports=list(asked.imports), notes=[])
    given, source, filed = asked, Source(), {}
    if is_experiment(asked.source):
        found = read_experiment(asked.source)
        env = asked.env or (None if asked.space else _env_request(asked, asked.source))
        asked = replace(asked, algorithm=found.algorithm or asked.algorithm, env=env)
        filed, own["notes"] = found.settings, found.notes
    elif asked.source:
        own["source"] = asked.source
        source = probed_source(probes, library, asked, own)
        asked = _completed(asked, source, own)
    recipe = _base_recipe(library, probes, asked, source) | {
        "own": own,
        "layouts": asked.layouts,
        "unwrapped": True,
    }
    (known,) = probes.each([Job(SETTINGS, {"recipe": recipe})])
    settings = {key: copy.deepcopy(v) for key, v in asked.settings.items() if key != "seed"}
    as_changes(settings, known, asked.where)  # checks the number of runners too
    if (runners := _pop_runners(settings)) is not None:
        own["runners"] = runners
    typed = as_changes(settings, known, asked.where)
    own["filed"] = as_changes(filed, known, asked.source).get("config", {})
    if "source" not in own and known["model_table"] != "model":
        _give_lstm_a_length(own["filed"], typed.get("config", {}), known["model_table"])
    own |= {"functions": list(asked.functions), "examined": examined, "full_size": full_size}
    ours = [*recipe["config"], *recipe["evaluation"]]
    own["budget"] = [key for key in ours if key not in typed.get("config", {})]
    recipe = _with_env(merged(recipe, typed), asked)
    fitted = fitted_to(probes, asked, recipe)
    is_known = fitted["algorithm"] in library.algorithms(probes.target)
    if is_known and fitted["algorithm"] != recipe["algorithm"] and not given.source:
        given = replace(given, algorithm=fitted["algorithm"])  # a function returns another's config
        return plan(library, probes, given, examined=examined, full_size=full_size)
    agents = [each["agent"] for each in fitted["agents"] if each["agent"] is not None]
    if agents and not fitted["has_policies"] and "source" not in own:
        recipe["config"] = merged(recipe["multi_agent"], recipe["config"])
        recipe["own"]["agents"] = agents
        fitted = fitted_to(probes, asked, recipe)
    check_fitted(asked.where, fitted, known)
    check_layouts(asked.where, asked.layouts, fitted["agents"])
    if examined and not fitted["agents"] and recipe["env"] == OWN_ENV:
        _require_usable_env(probes, recipe)
    if asked.source and not fitted["evaluates"]:  # an evaluation's episodes may never end
        recipe["evaluation"] = {}
    for key in recipe["evaluation"].keys() & typed.get("config", {}).keys():
        recipe["evaluation"][key] = recipe["config"][key]
    fitted = fitted | {"notes": [*own["notes"], *fitted["notes"]]}
    return Plan(recipe | {"runners": fitted["runners"]}, _with_unfollowed(probes, fitted), source)


def _require_usable_env(probes: ProbePool, recipe: Recipe) -> None:
    env = cast(EnvRequest, recipe["env_config"])
    if problem := probes.run(Job(READ_SPACES, env)).get("problem"):
        raise InputError(f"The environment {env['name']} cannot be used: {problem}")


def _with_unfollowed(probes: ProbePool, fitted: Fitted) -> Fitted:
    """Adds the reason why the setup's models cannot be examined, if there is one."""
    if fitted["whole"]:
        return fitted
    if probes.target.rllib["adapter"] == "modules":
        return fitted | {"unfollowed": "the config switches RLModules off, on a Ray that has them"}
    if fitted["has_policies"] or not fitted["agents"]:
        return fitted | {
            "unfollowed": "the models of several agents are followed on RLModules only"
        }
    return fitted
