"""The command-line options, and the settings of a run that follow from them."""

import os
import sys
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest
from packaging.utils import canonicalize_name
from packaging.version import Version

from rlconform.core import paths
from rlconform.core.errors import InputError
from rlconform.core.moved import OLD_ARGUMENTS
from rlconform.core.verdict import Verdict
from rlconform.libraries.interface import Rows, all_rows, libraries
from rlconform.plugin import hooks
from rlconform.plugin.outside import Additions, gather
from rlconform.project.config import Project, load_project
from rlconform.questions import jobs
from rlconform.results.expectations import (
    Expectation,
    applicable,
    confined,
    load_expectations,
    nearest_tested,
)
from rlconform.target import sandbox, system
from rlconform.target.interpreter import Target, inspect_target
from rlconform.target.pool import DEFAULT_TIMEOUT

NO_PROJECT = "none"


@dataclass
class RunSettings:
    python: str | None
    #: The expectations that the user named. None stands for those of the suites.
    entries: list[Expectation] | None
    #: Shared by all workers, for the runs that serve several cases.
    memo: Path
    project: Project | None
    #: Each expectation covers only the versions that it lists.
    strict: bool
    added: Additions

    @cached_property
    def target(self) -> Target:
        return inspect_target(self.python)

    @cached_property
    def rows(self) -> Rows:
        rows = all_rows(self.target)
        return rows | {old: rows[new] for old, new in OLD_ARGUMENTS.items()}

    @cached_property
    def _entries(self) -> list[Expectation]:
        entries = self._libraries_entries() if self.entries is None else self.entries
        return confined(entries, [library.PREFIX for library in libraries()])

    def _libraries_entries(self) -> list[Expectation]:
        """Only of the libraries that can run: the others have no cases for them."""
        return [
            replace(entry, prefix=library.PREFIX)
            for library in libraries()
            if library.can_run(self.target)
            # A copy of suites/ may be older than a library. Nothing is then expected of that one.
            if (file := library.EXPECTATIONS) and (file.exists() or file.parent != paths.SUITES)
            for entry in load_expectations(file)
        ]

    @property
    def known(self) -> list[Expectation]:
        """For every version."""
        return [*self._entries, *self.added.expectations]

    @cached_property
    def faults(self) -> list[Expectation]:
        """The target's faults and refusals, without the entries for cases that have no evidence."""
        return [entry for entry in self.expectations if entry.verdict is not Verdict.NOT_RUN]

    @cached_property
    def expectations(self) -> list[Expectation]:
        return applicable(self.known, self.target.versions, strict=self.strict)

    @cached_property
    def nearest(self) -> dict[str, list[Version]]:
        """For each package on an untested version, the versions whose expectations it borrows."""
        packages = [] if self.strict else [library.package for library in libraries()]
        found = {p: nearest_tested(self._entries, self.target.versions, p) for p in packages}
        return {package: versions for package, versions in found.items() if versions}


Run = RunSettings  # its name in earlier releases
RUN = pytest.StashKey[RunSettings]()


def required(config: pytest.Config) -> set[str]:
    """The packages and devices that `--require` names."""
    return {canonicalize_name(name) for names in config.option.require for name in names.split(",")}


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hooks)


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("rlconform").addoption
    add("--rl-python", metavar="PATH", help="the interpreter or environment to test")
    add("--rl-results", metavar="FILE", help="write every case's verdict and facts as JSON")
    add("--rl-cell", metavar="NAME", help="this run's column in a report (default: FILE's stem)")
    add("--rl-expectations", metavar="FILE", help="use this in place of suites/expectations.toml")
    add(
        "--rl-project",
        metavar="FILE",
        help="run the cases of this pyproject.toml, or with 'none' those of the libraries",
    )
    add(
        "--rl-strict",
        action="store_true",
        help="apply an expectation only on the versions that it lists, and demand evidence",
    )
    add(
        "--rl-plugin",
        action="append",
        default=[],
        metavar="FILE",
        help="a Python file whose hooks add cases, operations or expectations",
    )
    add("--rl-nightly", action="store_true", help="also run the cases that take longest")
    add(
        "--rl-seed",
        type=int,
        default=jobs.SEED,
        metavar="SEED",
        help="the seed of the learning suite (default: %(default)s)",
    )
    add("--rl-isolate", action="store_true", help="give every case fresh probes")
    add(
        "--rl-diagnose",
        choices=["unexpected", "all", "none"],
        default="unexpected",
        help="which trainings that do not repeat get their cause found (default: %(default)s)",
    )
    add(
        "--rl-timeout",
        type=float,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="the time limit of one run in a probe (default: %(default)s)",
    )
    add(
        "--rl-allow-network",
        action="store_true",
        help="run a Ray that cannot be kept on loopback, where there are no network namespaces",
    )
    add(
        "--require",
        action="append",
        default=[],
        metavar="NAME",
        help="fail the cases that are not run for want of this device or package",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "control: a case on one of rlconform's own trainers")
    config.addinivalue_line("markers", "library(name): a case that only this library has")
    config.addinivalue_line("markers", "quick: one case for each known fault and each algorithm")
    shared = getattr(config, "workerinput", {}).get("rlconform")
    if config.inipath == paths.CHECK_SETTINGS and config.args_source is not config.ArgsSource.ARGS:
        config.args = [str(paths.SUITES)]
    chosen, named = config.getoption("rl_expectations"), config.getoption("rl_project")
    try:
        libraries()  # a broken entry point ends the run at once
        project = load_project(Path(named)) if named and named != NO_PROJECT else None
        file = Path(chosen) if chosen else project and project.expectations
        entries = load_expectations(file) if file else [] if project else None
        plugins = [*map(Path, config.getoption("rl_plugin")), *(project.plugins if project else ())]
        added = gather(config, plugins)
        if config.getoption("rl_python") and not shared:
            inspect_target(config.getoption("rl_python"), registry=False)
        if not config.getoption("rl_timeout") > 0:
            raise InputError("--rl-timeout should be above zero")
        if not 0 <= config.getoption("rl_seed") < 2**31:
            raise InputError("--rl-seed should lie between 0 and 2**31")
        memo = Path(shared["memo"]) if shared else _memo_folder(config)
    except InputError as error:
        raise pytest.UsageError(str(error)) from None
    except OSError as error:
        raise pytest.UsageError(f"cannot make a temporary folder: {error}") from None
    strict = config.getoption("rl_strict") or project is not None
    run = config.stash[RUN] = RunSettings(
        config.getoption("rl_python"), entries, memo, project, strict, added
    )
    if config.args_source is not config.ArgsSource.ARGS:
        config.args = [*config.args, *map(str, added.suites)]
    if shared:
        sandbox.OWNERS.append(shared["controller"])
        run.target = Target(
            Path(shared["python"]), shared["versions"], shared["rllib"], shared["others"]
        )


def _memo_folder(config: pytest.Config) -> Path:
    """It has a supervisor, which removes it even if this process is killed."""
    box = sandbox.Contained()
    config.add_cleanup(box.close)
    idle = [sys.executable, "-I", "-S", "-c", ""]
    box.start(idle, os.environ, cwd=box.scratch, loopback=False, piped=False)
    (memo := box.scratch / "memo").mkdir()
    return memo


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    run = node.config.stash[RUN]
    shared = {"memo": str(run.memo), "controller": os.getpid()}
    node.workerinput["rlconform"] = shared | vars(run.target) | {"python": str(run.target.python)}


@pytest.hookimpl(optionalhook=True, wrapper=True)
def pytest_xdist_auto_num_workers() -> Any:
    return system.workers_that_fit((yield))
