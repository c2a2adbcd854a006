"""Gathers the cases of a run: the result file, the run's own failures and the closing table."""

import json
import platform
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pytest

from rlconform import paths
from rlconform.plugin.options import RUN
from rlconform.results import CaseResult, Results
from rlconform.verdict import Verdict

_SECONDS_BETWEEN_WRITES = 5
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
        self.written = 0.0
        #: The case that each pytest ID stands for, once it has begun.
        self.begun: dict[str, str] = {}
        if self.path:
            _check_writable(self.path)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if case := getattr(report, "rlconform_case", None):
            self.begun[report.nodeid] = case
        if hasattr(report, "rlconform_result"):
            result = CaseResult.from_json(json.loads(report.rlconform_result))
        elif report.failed and report.nodeid in self.begun:  # our own error, or a dead worker
            last = report.longreprtext.strip().splitlines()[-1:]
            message = f"The case ends in an error, but should reach a verdict: {''.join(last)}"
            result = CaseResult(self.begun[report.nodeid], Verdict.CRASH, Verdict.CRASH, message)
        else:
            return
        self.results.cases[result.id] = result
        if time.monotonic() - self.written > _SECONDS_BETWEEN_WRITES:
            self._write()

    def _write(self) -> str | None:
        self.written = time.monotonic()
        self.results.seconds = round(self.written - self.began, 1)
        target = self.config.stash[RUN].target
        self.results.versions, self.results.adapter = (
            target.versions,
            target.rllib.get("adapter", ""),
        )
        try:
            if self.path:
                self.results.write(self.path)
        except OSError as error:
            return f"Cannot write {self.path}: {error.strerror}."
        return None

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        results = self.results
        if not results.cases:
            return
        ended = exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        results.complete = ended and not (session.shouldstop or session.shouldfail)
        if all(case.verdict is Verdict.NOT_RUN for case in results.cases.values()):
            results.problems.append("No case ran, but at least one should.")
        if results.complete and self._unfiltered():
            results.problems += [
                f"The expectation {entry.id!r} matches no case with {pattern!r}, but should."
                for entry in self.config.stash[RUN].expectations
                for pattern in entry.unmatched(list(results.cases))
            ]
        if problem := self._write():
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
        stack = self.config.stash[RUN].target.stack()
        cases = list(self.results.cases.values())
        terminalreporter.section("rlconform")
        terminalreporter.line(", ".join(f"{name} {version}" for name, version in stack.items()))
        for line in ["", *_counts(cases), "", *_reasons(cases)]:
            terminalreporter.line(line)
        if not self.results.complete:
            terminalreporter.line("The run is incomplete.", yellow=True)
        for problem in self.results.problems:
            terminalreporter.line(problem, red=True)


def _check_writable(path: Path) -> None:
    """Find out now, and not after the run."""
    draft = path.with_name(f".{path.name}.check")
    try:
        if path.is_dir():
            raise pytest.UsageError(f"--rl-results {path}: this is a folder, but should be a file")
        paths.write_atomically(draft, "check")
        draft.unlink()
    except OSError as error:
        raise pytest.UsageError(f"--rl-results {path}: cannot write: {error.strerror}") from None


def _counts(cases: Sequence[CaseResult]) -> list[str]:
    counts = Counter((case.suite, case.verdict) for case in cases)
    shown = [v for v in Verdict if v is Verdict.FAIL or any(case.verdict is v for case in cases)]
    lines = [" " * 16 + "".join(f"{verdict.label:>13}" for verdict in shown)]
    for suite in sorted({case.suite for case in cases}):
        lines.append(f"{suite[:16]:<16}" + "".join(f"{counts[suite, v]:>13}" for v in shown))
    return lines


def _reasons(cases: Sequence[CaseResult]) -> list[str]:
    groups: defaultdict[tuple[str, str], int] = defaultdict(int)
    for case in cases:
        if case.verdict is Verdict.KNOWN_FAULT:
            groups["known fault", case.cause.partition(". ")[0].rstrip(".") + "."] += 1
        elif case.verdict is Verdict.NOT_RUN:
            groups["not run", f"{case.message}. {case.fix}".strip()] += 1
    return [f"{label:<11} {count:>3} x {text}" for (label, text), count in sorted(groups.items())]
