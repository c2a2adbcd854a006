"""Decides which cases there are: the libraries' or the project's, and the rows of each."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pytest

from rlconform.core import paths
from rlconform.libraries.rllib import recipes
from rlconform.plugin.options import RUN, Run

#: The file of each suite that holds a project's cases.
PROJECT_CASES = "test_project.py"


def _rows(run: Run, argument: str) -> Mapping[str, Any] | None:
    """For an argument that ranges over what the target or the project offers: its values by ID."""
    if argument in ("algorithm", "online_algorithm"):
        names = recipes.algorithms(run.target, online_only=argument != "algorithm")
        return dict(zip(names, names, strict=True))
    if argument == "flattening_algorithm":
        return {name: name for name in recipes.flattening_algorithms(run.target)}
    if argument in recipes.ROW_KINDS:
        return recipes.remedy_cases(run.target, argument)
    if argument in ("project_environment", "project_training", "project_command"):
        return getattr(run.project, f"{argument.removeprefix('project_')}s", {})
    return None


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    if not (collection_path.suffix == ".py" and collection_path.is_relative_to(paths.SUITES)):
        return None
    return (collection_path.name == PROJECT_CASES) != bool(config.stash[RUN].project) or None


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    for argument in metafunc.fixturenames if "lab" in metafunc.fixturenames else ():
        if (rows := _rows(metafunc.config.stash[RUN], argument)) is not None:
            metafunc.parametrize(argument, list(rows.values()), ids=list(rows))


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """pytest makes a skipped test of a table with no row, where we want no case at all."""

    @functools.cache
    def is_empty(argument: str) -> bool:
        return _rows(config.stash[RUN], argument) == {}

    def has_rows(item: pytest.Item) -> bool:
        arguments = getattr(item, "fixturenames", ())
        return "lab" not in arguments or not any(map(is_empty, arguments))

    items[:] = filter(has_rows, items)
