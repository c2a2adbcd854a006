"""The seam between the suites and a library of algorithms.

A library is a folder here whose `library.py` has what `Library` lists. It is found by looking.
"""

import functools
import importlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from rlconform.core.tables import merged
from rlconform.libraries.recipes import RowCase
from rlconform.libraries.rows import Logging
from rlconform.probe.protocol import Recipe, Settings
from rlconform.questions.checkpoints.jobs import Opened, Repair, Trip
from rlconform.questions.learning.probe_environments import Study
from rlconform.target.interpreter import Target
from rlconform.target.pool import ProbePool


class Library(Protocol):
    #: The name of its folder, here and in the probe, and the one that people use.
    NAME: str
    TITLE: str
    #: What the names of its algorithms begin with in a case's ID.
    PREFIX: str
    #: Its known faults, in suites/.
    EXPECTATIONS: str

    def rows(self, target: Target, argument: str) -> Mapping[str, Any] | None:
        """The values of a test's argument by ID, such as its algorithms. None for another's.

        docs/extending.md lists the arguments.
        """

    def registered_name(self, target: Target, name: str) -> str:
        """The library's own spelling of an algorithm's name that a user typed."""

    def recipe(self, target: Target, algorithm: str, **changes: Any) -> Recipe: ...

    def lesson_recipe(self, target: Target, study: Study, changes: Recipe) -> Recipe:
        """The recipe of a row of the learning suite. Its `env_config` is the lesson."""

    def trip_recipe(self, target: Target, trip: Trip) -> Recipe:
        """The recipe of a row of the checkpoint suite."""

    def logging(self, recipe: Recipe, via: str) -> Logging:
        """What a training should log. A way to train that is not the library's means its usual."""

    def open_checkpoint(
        self, target: Target, path: Path, copy: Path, algorithm: str
    ) -> Opened | None:
        """Copies a user's checkpoint to `copy`, and runs nothing of it. None for another's."""

    def usual_way(self, target: Target) -> str:
        """The way to restore that a project's algorithms get."""

    def repairs(self, target: Target) -> list[Repair]:
        """The remedies for a restore that a project can list among its `functions`."""

    def with_settings(
        self, lab: ProbePool, recipe: Recipe, settings: Settings, where: str, *, for_models: bool
    ) -> Recipe:
        """The recipe under a user's own settings. `where` names them in an error."""

    def needs_namespace(self, target: Target) -> bool:
        """Whether only a network namespace keeps this version on loopback."""


@functools.cache
def libraries() -> list[Library]:
    files = sorted(Path(__file__).parent.glob("*/library.py"))
    modules: Any = [
        importlib.import_module(f".{f.parent.name}.library", __package__) for f in files
    ]
    return modules


def library_of(algorithm: str) -> Library:
    fitting = (found for found in libraries() if algorithm.upper().startswith(found.PREFIX))
    return max(fitting, key=lambda found: len(found.PREFIX))


def recipe(target: Target, algorithm: str, **changes: Any) -> Recipe:
    return library_of(algorithm).recipe(target, algorithm, **changes)


def default_recipe(target: Target, row: RowCase) -> Recipe:
    """The recipe of a row that runs a default of the library."""
    plan = recipe(target, row["algorithm"], **dict(row["changes"]))
    return merged(plan, {"config": plan["evaluation"]}) if row.get("evaluates") else plan


def trip_recipe(target: Target, trip: Trip) -> Recipe:
    return library_of(trip.algorithm).trip_recipe(target, trip)


def rows(target: Target, argument: str) -> dict[str, Any] | None:
    """The rows of all libraries together. None if the argument is no library's."""
    if argument == "missing_library":
        return {found.TITLE: found for found in libraries() if not target.has_library(found.NAME)}
    tables = [table for found in libraries() if (table := found.rows(target, argument)) is not None]
    return {name: row for table in tables for name, row in table.items()} if tables else None
