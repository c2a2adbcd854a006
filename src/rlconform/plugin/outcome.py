"""Gathers the cases of a run: the result file, the run's own failures and the closing table."""

import contextlib
import json
import platform
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pytest

from rlconform.core import paths
from rlconform.core.errors import InputError
from rlconform.core.verdict import Verdict
from rlconform.libraries.interface import libraries
from rlconform.plugin.closing import closing_lines
from rlconform.plugin.options import RUN, required
from rlconform.plugin.saving import ResultFile
from rlconform.results.file import CaseResult, Results

_FILTERS = ("keyword", "markexpr", "deselect", "ignore", "ignore_glob", "lf", "stepwise")


def pytest_configure(config: pytest.Config) -> None:
    if (
        not hasattr(config, "workerinput")
        and not config.option.collectonly
        and not config.option.help
    ):
        config.pluginmanager.register(Outcome(config))


class Outcome:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        chosen = config.getoption("rl_results")
        self.path = Path(chosen).absolute() if chosen else None
        self.results = Results(
            cell=config.getoption("rl_cell") or (self.path.stem if self.path else ""),
            versions={},
            platform=f"{platform.system()} {platform.machine()}",
            started=datetime.now(UTC).isoformat(timespec="seconds"),
        )
        self.began = time.monotonic()
        #: The case that each pytest ID stands for, once it has begun.
        self.begun: dict[str, str] = {}
        #: The cases on our own trainers, which are counted apart from those of the libraries.
        self.controls: set[str] = set()
        try:
            self.file = ResultFile(self.path, self.results) if self.path else None
        except InputError as error:
            raise pytest.UsageError(str(error)) from None
        if self.file:
            config.add_cleanup(self.file.release)

    def pytest_runtest_logreport(self, report: Any) -> None:
        first = not self.begun
        if case := getattr(report, "rlconform_case", None):
            self.begun[report.nodeid] = case
            self.controls |= {case} if report.rlconform_control else set()
        if hasattr(report, "rlconform_result"):
            self._keep(CaseResult.from_json(json.loads(report.rlconform_result)))
        elif report.failed and report.nodeid in self.begun:  # our own error, or a dead worker
            last = report.longreprtext.strip().splitlines()[-1:]
            message = f"The case ends in an error, but should reach a verdict: {''.join(last)}"
            self._keep(
                CaseResult(
                    self.begun[report.nodeid],
                    Verdict.CRASH,
                    Verdict.CRASH,
                    message,
                    code="cannot-judge",
                )
            )
        elif report.skipped and case:  # by a mark or a fixture, before the case could begin
            reason = getattr(report, "wasxfail", None) or report.longrepr[2]
            message = reason.removeprefix("Skipped: ")
            self._keep(CaseResult(case, Verdict.NOT_RUN, Verdict.NOT_RUN, message, code="not-run"))
        elif first and case:  # replace an earlier run's file now, in case this run is killed
            self._keep()

    def _keep(self, *cases: CaseResult) -> None:
        target, results = self.config.stash[RUN].target, self.results
        with self.file.lock if self.file else contextlib.nullcontext():
            results.cases.update({case.id: case for case in cases})
            results.seconds = round(time.monotonic() - self.began, 1)
            results.versions, results.adapter = target.versions, target.rllib.get("adapter", "")
        if self.file:
            self.file.save_soon()

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        results = self.results
        if not results.cases:
            return
        ended = exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        results.complete = ended and not (session.shouldstop or session.shouldfail)
        if results.complete and all(
            case.verdict is Verdict.NOT_RUN for case in results.cases.values()
        ):
            results.problems.append("No case ran, but at least one should.")
        versions = self.config.stash[RUN].target.versions
        results.problems += [
            f"{package} is not installed, but --require {package} says it should be."
            for package in (library.package for library in libraries())
            if package in required(self.config) and package not in versions
        ]
        results.unfiltered = results.complete and self._unfiltered()
        if results.unfiltered:
            results.problems += [
                f"The expectation {entry.id!r} matches no case with {pattern!r}, but should."
                for entry in self.config.stash[RUN].faults
                if not entry.untested
                for pattern in entry.unmatched(list(results.cases))
            ]
        if problem := self.file and self.file.finish():
            results.problems.append(problem)
        if results.problems and exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def _unfiltered(self) -> bool:
        if any(self.config.getoption(name, None) for name in _FILTERS):
            return False
        base = self.config.invocation_params.dir
        return any(paths.SUITES.is_relative_to((base / arg).resolve()) for arg in self.config.args)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if not self.results.cases:
            return
        run = self.config.stash[RUN]
        terminalreporter.section("rlconform")
        stack = ", ".join(f"{name} {version}" for name, version in run.target.stack().items())
        cases = list(self.results.cases.values())
        for line in [stack, *closing_lines(cases, self.controls, run.nearest)]:
            terminalreporter.line(line)
        if not self.results.complete:
            terminalreporter.line("The run is incomplete.", yellow=True)
        for problem in self.results.problems:
            terminalreporter.line(problem, red=True)
