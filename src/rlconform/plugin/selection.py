"""Decides which cases there are: the libraries' or the project's, and the rows of each."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pytest

from rlconform.core import paths
from rlconform.core.errors import InputError
from rlconform.libraries.interface import libraries
from rlconform.plugin.cases import case_id, is_case
from rlconform.plugin.options import RUN, RunSettings
from rlconform.plugin.quick import mark_quick
from rlconform.project.config import PROJECT_CASES

#: The suites that need a second probe. They run in a row, so that few workers have to start one.
_WITH_TWINS = ("checkpoints/", "reproducibility/")


def _rows(run: RunSettings, argument: str) -> Mapping[str, Any] | None:
    """For an argument that ranges over what the target or the project offers: its values by ID."""
    kinds = ("environment", "training", "algorithm", "agent", "command")
    if argument in [f"project_{kind}" for kind in kinds]:
        return getattr(run.project, f"{argument.removeprefix('project_')}s", {})
    return run.rows.get(argument)


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    if not (collection_path.suffix == ".py" and collection_path.is_relative_to(paths.SUITES)):
        return None
    return (collection_path.name == PROJECT_CASES) != bool(config.stash[RUN].project) or None


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    with contextlib.suppress(InputError):  # the next hook reports it, in one line
        for argument in metafunc.fixturenames if "probes" in metafunc.fixturenames else ():
            if (rows := _rows(metafunc.config.stash[RUN], argument)) is not None:
                metafunc.parametrize(argument, list(rows.values()), ids=list(rows))


@pytest.hookimpl(tryfirst=True)  # before pytest selects by marks
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Drops the tests whose argument has no rows, which pytest would report as skipped.

    A library that the target lacks has no rows either, except for one case that says so.
    """
    run = config.stash[RUN]

    def has_rows(item: pytest.Item) -> bool:
        if only := item.get_closest_marker("library"):
            installed = [found.NAME for found in libraries() if found.is_installed(run.target)]
            if only.args[0] not in installed:
                return False
        arguments = getattr(item, "fixturenames", ()) if is_case(item) else ()
        return all(_rows(run, argument) != {} for argument in arguments)

    try:
        items[:] = filter(has_rows, items)
        if any(map(is_case, items)):
            run.expectations  # noqa: B018  (a mistake in them ends the run at once)
            mark_quick(config, items)
            if hasattr(config, "workerinput"):
                items.sort(key=lambda item: not case_id(item).startswith(_WITH_TWINS))
    except InputError as error:
        raise pytest.UsageError(str(error)) from None
