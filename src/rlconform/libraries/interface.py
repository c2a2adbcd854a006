"""What the suites need of a library of algorithms, and how the libraries are found.

docs/extending.md shows how to add one.
"""

import functools
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, ClassVar

from packaging.utils import canonicalize_name

from rlconform.core import paths
from rlconform.core.errors import InputError
from rlconform.core.tables import merged, suggestion
from rlconform.core.verdict import not_run
from rlconform.libraries.recipes import ROW_KINDS, Recipes, RowCase, read_recipes
from rlconform.libraries.rows import Logging
from rlconform.probe.protocol import Recipe
from rlconform.questions.checkpoints import rows as checkpoints
from rlconform.questions.checkpoints.jobs import Opened, Repair
from rlconform.questions.exact import rows as exact
from rlconform.questions.learning import rows as learning
from rlconform.questions.learning.probe_environments import PROBE_ENV, environment_for
from rlconform.target.interpreter import Target

#: For each argument that a test may take, its values by case ID.
Rows = dict[str, Mapping[str, Any]]
ARGUMENTS = (
    *("any_algorithm", "any_online_algorithm", "algorithm", "online_algorithm"),
    *("distributed_algorithm", "flattening_algorithm"),
    *("logged_training", "reported_number", "forward_pass", "vector_row"),
    *ROW_KINDS,
    *learning.ARGUMENTS,
    *checkpoints.ARGUMENTS,
    *exact.ARGUMENTS,
)
ENTRY_POINTS = "rlconform.libraries"
#: Our own libraries are loaded like entry points, so that shared code imports none of them.
_BUILT_IN = {
    "rllib": "rlconform.libraries.rllib.library:RLlib",
    "sb3": "rlconform.libraries.sb3.library:StableBaselines3",
    "gymnasium": "rlconform.libraries.gymnasium.library:Gymnasium",
}


class Library(ABC):
    """A library gives its algorithms and its data files. All else has a default, or is optional."""

    #: NAME is for `pytest.mark.library`, and TITLE for messages.
    NAME: ClassVar[str]
    TITLE: ClassVar[str]
    #: The distribution that the target must have.
    PACKAGE: ClassVar[str]
    #: Its algorithms are named PREFIX_NAME, so that a case's ID says whose it is.
    PREFIX: ClassVar[str]
    #: Its known faults. They apply to its cases only.
    EXPECTATIONS: ClassVar[Path | None] = None

    @abstractmethod
    def algorithms(self, target: Target) -> Sequence[str]: ...

    @abstractmethod
    def data_file(self, target: Target, kind: str) -> Path | None:
        """Its file of "recipes", "learning", "checkpoints" or "exact", or None for no such rows."""

    def owns(self, name: str) -> bool:
        """Whether an algorithm's name, or a case's row, begins with its prefix."""
        return re.split(r"[\W_]", name)[0].upper() == self.PREFIX.upper()

    @property
    def package(self) -> str:
        return canonicalize_name(self.PACKAGE)

    def is_installed(self, target: Target) -> bool:
        return self.package in target.versions

    def can_run(self, target: Target) -> bool:
        return self.is_installed(target) and bool(self.data_file(target, "recipes"))

    def require(self, target: Target) -> None:
        """Ends the case unless the target can run the library."""
        target.require(self.PACKAGE)

    def recipes(self, target: Target) -> Recipes:
        if not (file := self.data_file(target, "recipes")):
            raise not_run("recipes", f"{self.TITLE} has no recipes")
        return read_recipes(file, self.NAME)

    def covered(self, target: Target) -> Collection[str]:
        """The algorithms that its data files may name. The target's version may lack some."""
        return self.recipes(target).algorithms

    def rows(self, target: Target) -> Rows:
        """The rows that follow from its algorithms and data files. A subclass may add more."""
        names = self.algorithms(target)
        rows: Rows = {"any_algorithm": by_name(names)}
        if self.data_file(target, "recipes"):
            recipes = self.recipes(target)
            rows |= {kind: recipes.cases(kind, names, self.with_agents) for kind in ROW_KINDS}
        if file := self.data_file(target, "learning"):
            rows |= learning.learning_rows(file, names, self.covered(target))
        if file := self.data_file(target, "checkpoints"):
            rows |= checkpoints.checkpoint_rows(file, names, self.covered(target))
        if (file := self.data_file(target, "exact")) and file.exists():
            rows |= exact.exact_rows(file, names, self.covered(target))
            if "restore_row" in rows:
                method = self.restore_method(target)
                covering = exact.covering_restores(file, names, self.covered(target), method)
                rows["restore_row"] = {**rows["restore_row"], **covering}
        return rows

    def rows_if_missing(self) -> Rows:
        """In place of `rows`, where the target lacks the library."""
        return {"missing_library": {self.TITLE: self}}

    def registered_name(self, target: Target, name: str) -> str:
        """The library's spelling of an algorithm's name that a user typed."""
        self.require(target)
        known = {known.lower(): known for known in self.algorithms(target)}
        if name.lower() not in known:
            hint = suggestion(name, known.values())
            raise InputError(f"this {self.TITLE} has no algorithm {name!r}; {hint}")
        return known[name.lower()]

    def recipe(self, target: Target, algorithm: str, **changes: Any) -> Recipe:
        """Ends the case if the target cannot run it."""
        self.require(target)
        recipe = self.recipes(target).changed(algorithm, changes)
        if reason := recipe.get("not_run"):
            raise not_run(algorithm, reason)
        framework = "torch" if "torch" in target.versions else "tensorflow"
        target.require(*recipe["needs"], *recipe.get("needs_with", {}).get(framework, ()))
        return recipe

    def learning_recipe(self, target: Target, row: learning.LearningRow, changes: Recipe) -> Recipe:
        """Its `env_config` describes the row's probe environment."""
        recipe = self.recipe(target, row.algorithm, **{"env": PROBE_ENV, **changes})
        environment = environment_for(row.environment, recipe["actions"])
        return recipe | {"env_config": {**environment, **changes.get("env_config", {})}}

    def exact_recipe(self, target: Target, row: exact.ExactRow) -> Recipe:
        return self.recipe(target, row.algorithm, **{"env": exact.NUMBERED_ENV, **row.changes})

    def checkpoint_recipe(self, target: Target, row: checkpoints.CheckpointRow) -> Recipe:
        return self.recipe(target, row.algorithm, **dict(row.changes))

    def restore_method(self, target: Target) -> str:
        """The method by which a project's algorithms are restored."""
        if not (file := self.data_file(target, "checkpoints")):
            raise not_run("checkpoints", f"{self.TITLE} does not say how to restore")
        return checkpoints.read_checkpoint_file(file, self.covered(target))["usual_way"]

    def with_agents(self, recipe: Recipe, layout: str) -> Recipe:
        """The changes that give a recipe several agents."""
        raise InputError(f"{self.TITLE} has no layout of agents {layout!r}")

    def logging(self, recipe: Recipe, via: str) -> Logging:
        """What a training should log. `via` is a call that trains, such as "tune"."""
        raise not_run("logs", f"{self.TITLE} does not say what it logs")

    def open_checkpoint(
        self, target: Target, path: Path, copy: Path, algorithm: str
    ) -> Opened | None:
        """Copies a user's checkpoint to `copy`, and runs nothing of it.

        Returns None if the checkpoint belongs to another library.
        """
        return None

    def repairs(self, target: Target) -> list[Repair]:
        """The remedies for a restore that a project can list among its `functions`."""
        return []

    def needs_namespace(self, target: Target) -> bool:
        """Whether only a network namespace keeps this version on loopback."""
        return target.registry(self.NAME).get("needs_namespace", False)


class RegistryLibrary(Library):
    """A library with a folder in the probe, which lists the algorithms that the target has."""

    def algorithms(self, target: Target) -> Sequence[str]:
        """If the library fails to import, gives one placeholder, whose cases report the error."""
        return target.registry(self.NAME).get("algorithms", [self.PREFIX or self.TITLE])

    def data_file(self, target: Target, kind: str) -> Path | None:
        adapter = target.registry(self.NAME).get("adapter")
        return paths.FIXTURES / kind / f"{adapter}.toml" if adapter else None

    def require(self, target: Target) -> None:
        target.require_library(self.NAME, self.TITLE)


def by_name(names: Sequence[str]) -> dict[str, str]:
    return {name: name for name in names}


def _load(point: EntryPoint, others: Sequence[Library]) -> Library:
    where = f"the entry point {point.name} = {point.value!r} in {point.group}"
    try:
        found = point.load()
        library = found() if isinstance(found, type) else found
    except Exception as error:
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        raise InputError(f"{where} does not load: {kind}{' '.join(str(error).split())}") from None
    if not isinstance(library, Library):
        raise InputError(f"{where} should name a subclass of rlconform.api.AgentLibrary or Library")
    for key in ("NAME", "TITLE", "PACKAGE", "PREFIX"):
        if not isinstance(value := getattr(library, key, None), str):
            raise InputError(f"{where} should set {key} to a string")
        if key == "PREFIX" and value and not value.isalnum():
            raise InputError(f"{where} should have only letters and digits in its PREFIX")
        for other in others if key in ("NAME", "PREFIX") else ():
            if value.upper() == getattr(other, key).upper():
                raise InputError(f"{where} has the {key} {value!r}, which {other.TITLE} has too")
    return library


@functools.cache
def libraries() -> list[Library]:
    """Ours, then those that are installed beside rlconform."""
    ours = [EntryPoint(name, value, ENTRY_POINTS) for name, value in _BUILT_IN.items()]
    found: list[Library] = []
    for point in [*ours, *sorted(entry_points(group=ENTRY_POINTS), key=lambda p: p.name)]:
        found.append(_load(point, found))
    return found


def library_of(algorithm: str) -> Library:
    return next(library for library in libraries() if library.owns(algorithm))


def recipe(target: Target, algorithm: str, **changes: Any) -> Recipe:
    return library_of(algorithm).recipe(target, algorithm, **changes)


def default_recipe(target: Target, row: RowCase) -> Recipe:
    """The recipe of a row that runs a default of the library."""
    plan = recipe(target, row["algorithm"], **dict(row["changes"]))
    return merged(plan, {"config": plan["evaluation"]}) if row.get("evaluates") else plan


def learning_recipe(target: Target, row: learning.LearningRow, changes: Recipe) -> Recipe:
    return library_of(row.algorithm).learning_recipe(target, row, changes)


def exact_recipe(target: Target, row: exact.ExactRow) -> Recipe:
    return library_of(row.algorithm).exact_recipe(target, row)


def checkpoint_recipe(target: Target, row: checkpoints.CheckpointRow) -> Recipe:
    return library_of(row.algorithm).checkpoint_recipe(target, row)


def all_rows(target: Target) -> Rows:
    """The rows of all libraries together."""
    rows: dict[str, dict[str, Any]] = {name: {} for name in (*ARGUMENTS, "missing_library")}
    for library in libraries():
        found = library.rows(target) if library.is_installed(target) else library.rows_if_missing()
        for name in found.get("any_algorithm", ()):
            if (other := library_of(name)) is not library:
                raise InputError(
                    f"{library.TITLE}'s algorithm {name} would be taken for one of {other.TITLE}; "
                    "give each library a PREFIX that begins its algorithms' names and no others"
                )
        for name, table in found.items():
            rows[name] |= table
    return dict(rows)
