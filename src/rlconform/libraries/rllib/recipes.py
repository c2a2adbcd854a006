"""How to run each RLlib algorithm on a tiny budget."""

import copy
import itertools
from collections.abc import Mapping
from typing import Any

from rlconform.core.errors import InputError
from rlconform.core.tables import merged, suggestion
from rlconform.core.verdict import Decided, Judgement, Verdict, not_run
from rlconform.libraries.rllib.book import Row, book_of
from rlconform.probe.protocol import Recipe
from rlconform.target.interpreter import Target

#: Two agents in rock-paper-scissors, as changes to a recipe.
MULTI_AGENT: dict[str, Recipe] = {
    "shared_policy": {"policies": ["shared"], "mapping": "multi_agent.shared_policy"},
    "policy_each": {"policies": ["left", "right"], "mapping": "multi_agent.own_policy"},
}
#: Stands for the registry's algorithms where there is none, so that the run says why.
_NO_REGISTRY = "RLlib"


class RowCase(Row):
    """A row for one of its algorithms, and one of its spaces or layouts."""

    algorithm: str
    space: str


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
    known = {known.lower(): known for known in algorithms(target)}
    if name.lower() not in known:
        hint = suggestion(name, known.values())
        raise InputError(f"this RLlib has no algorithm {name!r}; {hint}")
    return known[name.lower()]


def require_rllib(target: Target) -> None:
    target.require("ray")
    if missing := target.rllib.get("missing"):
        raise not_run("ray", missing["reason"], target.install_command("ray"))
    if problem := target.rllib.get("problem"):
        message = f"crash: importing RLlib raises an error, but should work. {problem}"
        raise Decided(Judgement(Verdict.CRASH, message, code="raised:import", evidence=problem))


def recipe(target: Target, algorithm: str, **changes: Any) -> Recipe:
    return _changed(target, algorithm, changes)


def _changed(target: Target, algorithm: str, changes: Mapping[str, Any]) -> Recipe:
    require_rllib(target)
    adapter = target.rllib["adapter"]
    if algorithm not in _recipes(target):
        raise Decided(
            Judgement(
                Verdict.FAIL,
                f"{algorithm} is not covered, but every algorithm in the registry should be.",
                cause="There is no recipe that says how to run it on a tiny budget.",
                fix=f"Add [algorithms.{algorithm}] to fixtures/recipes/{adapter}.toml.",
                code="not-covered",
            )
        )
    found = copy.deepcopy(merged(_recipes(target)[algorithm], changes))
    for path in found.pop("restores", ()):  # without our setting, the library's default applies
        *tables, key = path.split(".")
        table: Any = found
        for name in tables:
            table = table[name]
        del table[key]
    if reason := found.get("not_run"):
        raise not_run(algorithm, reason)
    target.require(*found["needs"])
    framework = "torch" if "torch" in target.versions else "tensorflow"
    target.require(*found.get("needs_with", {}).get(framework, ()))
    return {**found, "algorithm": algorithm}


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
    cases: dict[str, RowCase] = {}
    for row in book_of(target.rllib["adapter"]).rows[kind]:
        names = [name for name in row["algorithms"] if name in algorithms(target)]
        variants = itertools.product(names, row.get("spaces", [""]), row.get("layouts", [""]))
        for algorithm, space, layout in variants:
            agents = _multi_agent(_recipes(target)[algorithm], layout) if layout else Recipe()
            changes = merged(agents, row.get("changes", {}))
            name = "-".join(filter(None, [algorithm, space, layout, row["name"]]))
            cases[name] = {**row, "algorithm": algorithm, "space": space, "changes": changes}
    return cases


def default_recipe(target: Target, row: RowCase) -> Recipe:
    """The recipe of a row that runs a default of the library."""
    plan = _changed(target, row["algorithm"], row["changes"])
    return merged(plan, {"config": plan["evaluation"]}) if row.get("evaluates") else plan
