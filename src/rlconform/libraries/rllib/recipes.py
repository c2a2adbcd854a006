"""How to run each RLlib algorithm on a tiny budget, read from fixtures/recipes."""

import copy
import functools
import itertools
import operator
import tomllib
from typing import Any

from rlconform.core import paths
from rlconform.core.errors import InputError
from rlconform.core.tables import suggestion
from rlconform.core.verdict import Decided, Facts, Judgement, Verdict, not_run
from rlconform.target.interpreter import Target

_DEFAULTS: Facts = {
    "env": "envs.cartpole",
    "env_config": {},
    "actions": "discrete",
    "runners": 0,
    "offline": False,
    "threaded": False,
    "learns": True,
    "needs": [],
    "runs": 2,
    "showing": "envs.Showing",
    "flattening": {},
    "wrap": [],
    "remedies": [],
    "config": {},
    "models": {},
    "evaluation": {},
    "multi_agent": {},
}
#: Two agents in rock-paper-scissors, as changes to a recipe.
MULTI_AGENT: dict[str, Facts] = {
    "shared_policy": {"policies": ["shared"], "mapping": "multi_agent.shared_policy"},
    "policy_each": {"policies": ["left", "right"], "mapping": "multi_agent.own_policy"},
}
#: The tables of a recipes' file whose rows are cases.
ROW_KINDS = (
    "model_remedy",
    "seed_remedy",
    "tune_remedy",
    "library_default",
    "seed_default",
    "resource_default",
)
#: Stands for the registry's algorithms where there is none, so that the run says why.
_NO_REGISTRY = "RLlib"


@functools.cache
def _book(adapter: str) -> Facts:
    return tomllib.loads((paths.FIXTURES / "recipes" / f"{adapter}.toml").read_text())


def merged(base: Facts, changes: Facts) -> Facts:
    result = dict(base)
    for key, value in changes.items():
        deep = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if deep else value
    return result


def _entry(book: Facts, name: str) -> Facts:
    entry = dict(book["algorithms"][name])
    like = entry.pop("like", None)
    return merged(_entry(book, like) if like else merged(_DEFAULTS, book["common"]), entry)


def algorithms(target: Target, *, online_only: bool = False) -> list[str]:
    """The target's own registry. An algorithm with no recipe counts as online."""
    if "algorithms" not in target.rllib:
        return [_NO_REGISTRY]
    book = _book(target.rllib["adapter"])
    return [
        name
        for name in target.rllib["algorithms"]
        if not (online_only and name in book["algorithms"] and _entry(book, name)["offline"])
    ]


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
        raise Decided(Judgement(Verdict.CRASH, message))


def recipe(target: Target, algorithm: str, **changes: Any) -> Facts:
    require_rllib(target)
    adapter = target.rllib["adapter"]
    if algorithm not in _book(adapter)["algorithms"]:
        raise Decided(
            Judgement(
                Verdict.FAIL,
                f"{algorithm} is not covered, but every algorithm in the registry should be.",
                cause="There is no recipe that says how to run it on a tiny budget.",
                fix=f"Add [algorithms.{algorithm}] to fixtures/recipes/{adapter}.toml.",
            )
        )
    found = copy.deepcopy(merged(_entry(_book(adapter), algorithm), changes))
    for path in found.pop("restores", ()):  # without our setting, the library's default applies
        *tables, key = path.split(".")
        del functools.reduce(operator.getitem, tables, found)[key]
    if reason := found.get("not_run"):
        raise not_run(algorithm, reason)
    target.require(*found["needs"])
    framework = "torch" if "torch" in target.versions else "tensorflow"
    target.require(*found.get("needs_with", {}).get(framework, ()))
    return {"algorithm": algorithm, **found}


def multi_agent_recipe(target: Target, algorithm: str, layout: str) -> Facts:
    return recipe(target, algorithm, **_multi_agent(recipe(target, algorithm), layout))


def _multi_agent(single: Facts, layout: str) -> Facts:
    """The changes that give a recipe two agents."""
    env = {"env": "multi_agent.RockPaperScissors", "env_config": {"actions": single["actions"]}}
    return {**env, "config": single["multi_agent"], **MULTI_AGENT[layout]}


def remedy_cases(target: Target, kind: str) -> dict[str, Facts]:
    """The rows of one kind in the recipes' file, such as `[[seed_remedy]]`, by case ID."""
    if "adapter" not in target.rllib:
        return {}
    book, cases = _book(target.rllib["adapter"]), {}
    for row in book.get(kind, []):
        names = [name for name in row["algorithms"] if name in algorithms(target)]
        variants = itertools.product(names, row.get("spaces", [""]), row.get("layouts", [""]))
        for algorithm, space, layout in variants:
            agents = _multi_agent(_entry(book, algorithm), layout) if layout else {}
            changes = merged(agents, row.get("changes", {}))
            name = "-".join(filter(None, [algorithm, space, layout, row["name"]]))
            cases[name] = row | {"algorithm": algorithm, "space": space, "changes": changes}
    return cases


def default_recipe(target: Target, row: Facts) -> Facts:
    """The recipe of a row that runs a default of the library."""
    plan = recipe(target, row["algorithm"], **row["changes"])
    return merged(plan, {"config": plan["evaluation"]}) if row.get("evaluates") else plan


def flattening_algorithms(target: Target) -> list[str]:
    """The online algorithms that flatten observations only when they are told to."""
    if "adapter" not in target.rllib:
        return []
    book = _book(target.rllib["adapter"])
    online = algorithms(target, online_only=True)
    return [
        name for name in online if name in book["algorithms"] and _entry(book, name)["flattening"]
    ]
