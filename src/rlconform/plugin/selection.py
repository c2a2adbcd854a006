"""Decides which cases there are: the libraries' or the project's, and the rows of each."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pytest

from rlconform.core import paths
from rlconform.core.errors import InputError
from rlconform.libraries import interface as seam
from rlconform.plugin.options import RUN, Run
from rlconform.plugin.quick import mark_quick
from rlconform.project.config import PROJECT_CASES


def _rows(run: Run, argument: str) -> Mapping[str, Any] | None:
    """For an argument that ranges over what the target or the project offers: its values by ID."""
    if argument in ("project_environment", "project_training", "project_command"):
        return getattr(run.project, f"{argument.removeprefix('project_')}s", {})
    return seam.rows(run.target, argument)


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    if not (collection_path.suffix == ".py" and collection_path.is_relative_to(paths.SUITES)):
        return None
    return (collection_path.name == PROJECT_CASES) != bool(config.stash[RUN].project) or None


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    for argument in metafunc.fixturenames if "lab" in metafunc.fixturenames else ():
        if (rows := _rows(metafunc.config.stash[RUN], argument)) is not None:
            metafunc.parametrize(argument, list(rows.values()), ids=list(rows))


@pytest.hookimpl(tryfirst=True)  # before pytest selects by marks
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """pytest makes a skipped test of a table with no row, where we want no case at all.

    A library that the target lacks has no rows either, but for one case that says so.
    """

    @functools.cache
    def is_empty(argument: str) -> bool:
        return _rows(config.stash[RUN], argument) == {}

    def has_rows(item: pytest.Item) -> bool:
        if (only := item.get_closest_marker("library")) and not config.stash[
            RUN
        ].target.has_library(*only.args):
            return False
        arguments = getattr(item, "fixturenames", ())
        return "lab" not in arguments or not any(map(is_empty, arguments))

    items[:] = filter(has_rows, items)
    if any("lab" in getattr(item, "fixturenames", ()) for item in items):
        try:
            config.stash[RUN].expectations  # noqa: B018  (a mistake in them ends the run at once)
        except InputError as error:
            raise pytest.UsageError(str(error)) from None
        mark_quick(config, items)
