"""Reads a file of fixtures/recipes. docs/extending.md describes the keys."""

import copy
import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from rlconform.core import paths
from rlconform.core.errors import InputError
from rlconform.core.tables import merged, read_toml, suggestion, validated
from rlconform.core.verdict import Decided, Judgement, Verdict, not_run
from rlconform.probe.protocol import Recipe
from rlconform.target.interpreter import Target

_DEFAULTS: Recipe = {
    "library": "rllib",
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


class Row(TypedDict):
    """Changes to the recipes of some algorithms, which make cases of their own."""

    name: str
    algorithms: list[str]
    changes: NotRequired[Recipe]
    spaces: NotRequired[list[str]]
    layouts: NotRequired[list[str]]
    #: It trains with the recipe's `evaluation`.
    evaluates: NotRequired[bool]
    #: It needs a probe of its own.
    alone: NotRequired[bool]
    #: The observation and the action space, as text.
    observes: NotRequired[str]
    acts: NotRequired[str]


class RowCase(Row):
    """A row for one of its algorithms, and one of its spaces or layouts."""

    algorithm: str
    space: str


#: The tables whose rows are cases. Each is also the name of the argument that a test takes.
ROW_KINDS = (
    "model_remedy",
    "whole_model",
    "seed_remedy",
    "tune_remedy",
    "library_default",
    "seed_default",
    "resource_default",
)


@dataclass(frozen=True)
class Book:
    #: Whole recipes, with all that they inherit.
    recipes: dict[str, Recipe]
    rows: dict[str, list[Row]]
    #: What all recipes inherit, and so the recipe of a user's new algorithm.
    common: Recipe


def _row(where: str, table: Any) -> Row:
    row = validated(where, table, Row)
    validated(f"{where}, changes", row.get("changes", {}), Recipe)
    return row


def read_book(path: Path) -> Book:
    document, sections = read_toml(path), ("common", "algorithms", *ROW_KINDS)
    for key in document:
        if key not in sections:
            raise InputError(f"{path}: unknown key {key!r}; {suggestion(key, sections)}")
    common = merged(_DEFAULTS, validated(f"{path}, [common]", document["common"], Recipe))
    for encoder in common.get("encoders", ()):
        validated(f"{path}, [[common.encoders]], changes", encoder["changes"], Recipe)
    tables = document["algorithms"]

    def whole(name: str) -> Recipe:
        where = f"{path}, [algorithms.{name}]"
        own = validated(where, tables[name], Recipe).copy()
        if (like := own.pop("like", None)) and like not in tables:
            raise InputError(f"{where}: there is no recipe {like!r}; {suggestion(like, tables)}")
        return merged(whole(like) if like else common, own)

    rows = {
        kind: [_row(f"{path}, [[{kind}]]", table) for table in document.get(kind, ())]
        for kind in ROW_KINDS
    }
    return Book({name: whole(name) for name in tables}, rows, common)


@functools.cache
def book_of(adapter: str) -> Book:
    return read_book(paths.FIXTURES / "recipes" / f"{adapter}.toml")


def recipe_in(target: Target, adapter: str, algorithm: str, changes: Mapping[str, Any]) -> Recipe:
    known = book_of(adapter).recipes
    if algorithm not in known:
        raise Decided(
            Judgement(
                Verdict.FAIL,
                f"{algorithm} is not covered, but every algorithm in the registry should be.",
                cause="There is no recipe that says how to run it on a tiny budget.",
                fix=f"Add [algorithms.{algorithm}] to fixtures/recipes/{adapter}.toml.",
                code="not-covered",
            )
        )
    found = copy.deepcopy(merged(known[algorithm], changes))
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


def spelling(name: str, algorithms: Sequence[str], library: str) -> str:
    """The registry's own spelling of a name that a user typed."""
    known = {known.lower(): known for known in algorithms}
    if name.lower() not in known:
        hint = suggestion(name, known.values())
        raise InputError(f"this {library} has no algorithm {name!r}; {hint}")
    return known[name.lower()]


def row_cases(
    adapter: str,
    kind: str,
    algorithms: Sequence[str],
    with_agents: Callable[[Recipe, str], Recipe] = lambda *_: Recipe(),
) -> dict[str, RowCase]:
    """The rows of one kind, such as `[[seed_remedy]]`, by case ID.

    `with_agents` gives the changes that a row's multi-agent layout makes to a recipe.
    """
    book, cases = book_of(adapter), dict[str, RowCase]()
    for row in book.rows[kind]:
        names = [name for name in row["algorithms"] if name in algorithms]
        variants = itertools.product(names, row.get("spaces", [""]), row.get("layouts", [""]))
        for algorithm, space, layout in variants:
            agents = with_agents(book.recipes[algorithm], layout) if layout else Recipe()
            changes = merged(agents, row.get("changes", {}))
            name = "-".join(filter(None, [algorithm, space, layout, row["name"]]))
            cases[name] = {**row, "algorithm": algorithm, "space": space, "changes": changes}
    return cases
