"""Reads an adapter's file in fixtures/recipes. docs/extending.md describes the keys."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from rlconform.core import paths
from rlconform.core.errors import InputError
from rlconform.core.tables import merged, read_toml, suggestion, validated
from rlconform.probe.protocol import Recipe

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
