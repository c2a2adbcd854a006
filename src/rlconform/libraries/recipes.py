"""Reads a library's file of recipes. docs/extending.md describes the keys."""

import copy
import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from rlconform.core.tables import merged
from rlconform.core.verdict import Decided, Judgement, Verdict
from rlconform.libraries.data_files import case_name, read_data_file
from rlconform.probe.protocol import Recipe

_DEFAULTS: Recipe = {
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
    #: It runs in a fresh probe.
    alone: NotRequired[bool]
    #: Those of its algorithms that only the nightly run takes.
    nightly_for: NotRequired[list[str]]
    #: The observation and the action space, as text.
    observes: NotRequired[str]
    acts: NotRequired[str]


class RowCase(Row):
    """A row for one of its algorithms, and one of its spaces or layouts."""

    algorithm: str
    space: str


class _Encoder(TypedDict):
    text: str
    changes: Recipe
    layouts_in: NotRequired[str]


class _Common(Recipe, total=False):
    encoders: list[_Encoder]  # type: ignore[misc]  # so that their changes are checked too


class _RowTables(TypedDict, total=False):
    """The tables whose rows are cases. Each key is also the argument that a test takes."""

    model_remedy: list[Row]
    whole_model: list[Row]
    seed_remedy: list[Row]
    tune_remedy: list[Row]
    library_default: list[Row]
    seed_default: list[Row]
    resource_default: list[Row]


class _File(_RowTables):
    common: NotRequired[_Common]
    algorithms: dict[str, Recipe]


ROW_KINDS = tuple(_RowTables.__annotations__)


def is_nightly(row: object) -> bool:
    """Whether a row of any suite belongs to the nightly run."""
    if isinstance(row, dict):
        return row.get("algorithm") in row.get("nightly_for", ())
    return bool(getattr(row, "nightly", False))


@dataclass(frozen=True)
class Recipes:
    path: Path
    #: Each algorithm's recipe, with all that it inherits.
    algorithms: dict[str, Recipe]
    #: What all recipes inherit, and so the recipe of a user's new algorithm.
    common: Recipe
    rows: dict[str, list[Row]]

    def changed(self, algorithm: str, changes: Mapping[str, Any]) -> Recipe:
        """A copy of an algorithm's recipe. An algorithm that has none fails its case."""
        if algorithm not in self.algorithms:
            raise Decided(
                Judgement(
                    Verdict.FAIL,
                    f"{algorithm} is not covered, but every algorithm in the registry should be.",
                    cause="There is no recipe that says how to run it on a tiny budget.",
                    fix=f"Add [algorithms.{algorithm}] to fixtures/recipes/{self.path.name}.",
                    code="not-covered",
                )
            )
        found = copy.deepcopy(merged(self.algorithms[algorithm], changes))
        for path in found.pop("restores", ()):  # without our setting, the library's default applies
            *tables, key = path.split(".")
            table: Any = found
            for name in tables:
                table = table[name]
            del table[key]
        return found | {"algorithm": algorithm}

    def cases(
        self, kind: str, algorithms: Sequence[str], with_agents: Callable[[Recipe, str], Recipe]
    ) -> dict[str, RowCase]:
        """The rows of one kind, such as `[[seed_remedy]]`, by case ID.

        `with_agents` gives the changes that a row's multi-agent layout makes to a recipe.
        """
        cases = dict[str, RowCase]()
        for row in self.rows[kind]:
            names = [name for name in row["algorithms"] if name in algorithms]
            variants = itertools.product(names, row.get("spaces", [""]), row.get("layouts", [""]))
            for algorithm, space, layout in variants:
                agents = with_agents(self.algorithms[algorithm], layout) if layout else Recipe()
                changes = merged(agents, row.get("changes", {}))
                name = case_name(algorithm, space, layout, row["name"])
                cases[name] = {**row, "algorithm": algorithm, "space": space, "changes": changes}
        return cases


@functools.cache
def read_recipes(path: Path, backend: str) -> Recipes:
    """`backend` is the `library` of each recipe that names none."""
    file = read_data_file(path, _File, None, {})
    defaults = _DEFAULTS | {"library": backend}
    recipes = {name: merged(defaults, table) for name, table in file["algorithms"].items()}
    rows = {kind: file.get(kind, []) for kind in ROW_KINDS}
    return Recipes(path, recipes, merged(defaults, file["common"]), rows)
