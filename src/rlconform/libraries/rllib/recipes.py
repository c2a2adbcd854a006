"""How to run each RLlib algorithm on a tiny budget."""

from collections.abc import Mapping
from typing import Any

from rlconform.core.tables import merged
from rlconform.libraries.recipes import RowCase, book_of, recipe_in, row_cases, spelling
from rlconform.probe.protocol import Recipe
from rlconform.target.interpreter import Target

#: Two agents in rock-paper-scissors, as changes to a recipe.
MULTI_AGENT: dict[str, Recipe] = {
    "shared_policy": {"policies": ["shared"], "mapping": "multi_agent.shared_policy"},
    "policy_each": {"policies": ["left", "right"], "mapping": "multi_agent.own_policy"},
}
#: Stands for the registry's algorithms where there is none, so that the run says why.
_NO_REGISTRY = "RLlib"


def _recipes(target: Target) -> dict[str, Recipe]:
    return book_of(target.rllib["adapter"]).recipes


def algorithms(target: Target, *, online_only: bool = False) -> list[str]:
    """The target's own registry. An algorithm with no recipe counts as online."""
    if "algorithms" not in target.rllib:
        return [_NO_REGISTRY]
    offline = {name for name, found in _recipes(target).items() if found["offline"]}
    return [name for name in target.rllib["algorithms"] if not (online_only and name in offline)]


def flattening_algorithms(target: Target) -> list[str]:
    """The online algorithms that flatten observations only when they are told to."""
    known = _recipes(target) if "adapter" in target.rllib else {}
    online = algorithms(target, online_only=True)
    return [name for name in online if name in known and known[name]["flattening"]]


def registered_name(target: Target, name: str) -> str:
    """The registry's own spelling of a name that a user typed."""
    require_rllib(target)
    return spelling(name, algorithms(target), "RLlib")


def require_rllib(target: Target) -> None:
    target.require_library("rllib", "RLlib")


def recipe(target: Target, algorithm: str, **changes: Any) -> Recipe:
    return _changed(target, algorithm, changes)


def _changed(target: Target, algorithm: str, changes: Mapping[str, Any]) -> Recipe:
    require_rllib(target)
    return recipe_in(target, target.rllib["adapter"], algorithm, changes)


def multi_agent_recipe(target: Target, algorithm: str, layout: str) -> Recipe:
    return _changed(target, algorithm, _multi_agent(recipe(target, algorithm), layout))


def _multi_agent(single: Recipe, layout: str) -> Recipe:
    """The changes that give a recipe two agents."""
    env: Recipe = {
        "env": "multi_agent.RockPaperScissors",
        "env_config": {"actions": single["actions"]},
    }
    return {**env, "config": single["multi_agent"], **MULTI_AGENT[layout]}


def remedy_cases(target: Target, kind: str) -> dict[str, RowCase]:
    """The rows of one kind in the recipes' file, such as `[[seed_remedy]]`, by case ID."""
    if "adapter" not in target.rllib:
        return {}
    return row_cases(target.rllib["adapter"], kind, algorithms(target), _multi_agent)


def default_recipe(target: Target, row: RowCase) -> Recipe:
    """The recipe of a row that runs a default of the library."""
    plan = _changed(target, row["algorithm"], row["changes"])
    return merged(plan, {"config": plan["evaluation"]}) if row.get("evaluates") else plan
