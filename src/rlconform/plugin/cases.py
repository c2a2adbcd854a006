"""Runs one case: gives it the probe pool, takes its judgement, and applies the expectations."""

import contextlib
import functools
import json
import shlex
import shutil
import sys
import tempfile
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest
from packaging.utils import canonicalize_name

from rlconform.core import paths
from rlconform.core.errors import InputError
from rlconform.core.verdict import Decided, Judgement, Verdict, kind_of, not_run
from rlconform.libraries.interface import library_of
from rlconform.libraries.recipes import ROW_KINDS, is_nightly
from rlconform.plugin.options import RUN, required
from rlconform.questions import jobs
from rlconform.questions.checkpoints.jobs import CheckpointJudge
from rlconform.questions.exact.jobs import ExactJudge
from rlconform.questions.learning.jobs import LearningJudge, require_nightly
from rlconform.questions.reproducibility.checks import DIFFERS
from rlconform.questions.reproducibility.diagnosis import diagnosed
from rlconform.results.expectations import settle
from rlconform.results.facts import kept_facts
from rlconform.results.file import CaseResult
from rlconform.results.tally import faults_behind
from rlconform.target import system
from rlconform.target.client import Options
from rlconform.target.interpreter import Target
from rlconform.target.pool import ProbePool

_RESULT = pytest.StashKey[CaseResult]()
_LEAST_FREE_BYTES = 2**20


def case_id(item: pytest.Item) -> str:
    """The same wherever the suites are installed."""
    path = item.path.resolve()
    tops = [paths.SUITES] if path.is_relative_to(paths.SUITES) else []
    tops += [
        suite.parent for suite in item.config.stash[RUN].added.suites if path.is_relative_to(suite)
    ]
    return f"{path.relative_to(tops[0]).as_posix() if tops else path.name}::{item.name}"


def is_case(item: pytest.Item) -> bool:
    return "probes" in getattr(item, "fixturenames", ())


@pytest.fixture(scope="session")
def target(pytestconfig: pytest.Config) -> Target:
    """The interpreter under test."""
    return pytestconfig.stash[RUN].target


@pytest.fixture(scope="session")
def warm_probes(pytestconfig: pytest.Config, target: Target) -> Iterator[ProbePool]:
    """This worker's probes. A case takes `probes` instead."""
    option = pytestconfig.option
    probes = ProbePool(
        target,
        timeout=option.rl_timeout,
        options=Options(allow_network=option.rl_allow_network, cold=option.rl_isolate),
        operations=pytestconfig.stash[RUN].added.operations,
        memo=None if option.rl_isolate else pytestconfig.stash[RUN].memo,
    )
    yield probes
    probes.close()


@pytest.fixture
def probes(pytestconfig: pytest.Config, warm_probes: ProbePool) -> Iterator[ProbePool]:
    """Makes the test a conformance case, which ends by passing a judgement to `conclude`."""
    warm_probes.facts.clear()
    warm_probes.compared = None
    yield warm_probes
    if pytestconfig.option.rl_isolate:
        warm_probes.close()


@pytest.fixture
def learning_judge(pytestconfig: pytest.Config, probes: ProbePool) -> LearningJudge:
    """Judges the rows of the learning suite, with this run's options."""
    return LearningJudge(probes, pytestconfig.option.rl_seed, pytestconfig.option.rl_nightly)


@pytest.fixture
def exact_judge(pytestconfig: pytest.Config, probes: ProbePool) -> ExactJudge:
    """Judges the rows of the update and experience suites."""
    return ExactJudge(probes, pytestconfig.option.rl_seed)


@pytest.fixture
def checkpoint_judge(probes: ProbePool) -> Iterator[CheckpointJudge]:
    """Saves and restores. Its checkpoints last as long as the runs that are remembered."""
    if probes.memo:
        yield CheckpointJudge(probes, probes.memo)
    else:
        with tempfile.TemporaryDirectory() as folder:
            yield CheckpointJudge(probes, Path(folder))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Function) -> Generator[None, None, None]:
    __tracebackhide__ = True
    if not is_case(item):
        return (yield)
    try:
        yield
    except Decided as decided:
        found = decided.judgement
    except pytest.skip.Exception as skipped:
        found = Judgement(Verdict.NOT_RUN, skipped.msg or "the case was skipped", code="not-run")
    except (AssertionError, pytest.fail.Exception) as error:
        found = _failed_assertion(error)
    except (InputError, OSError) as error:
        found = Judgement(
            Verdict.CRASH, f"The case cannot be judged, but should be: {error}", code="cannot-judge"
        )
    else:
        found = Judgement(
            Verdict.FAIL,
            "The case ends with no judgement, but should conclude.",
            code="no-judgement",
        )
    if found.verdict not in (Verdict.PASS, Verdict.NOT_RUN) and (full := _full_disk()):
        # Whatever went wrong may be the disk's doing, and is not held against a library.
        found = not_run("disk", full).judgement
        item.session.shouldstop = full
    judgement = _record(item, found)
    if judgement.verdict is Verdict.NOT_RUN:
        pytest.skip("; ".join(filter(None, [judgement.message, judgement.fix])))
    if judgement.verdict.is_red:
        pytest.fail(judgement.text(run_again=item.stash[_RESULT].command), pytrace=False)
    if judgement.verdict is not Verdict.PASS:
        pytest.xfail(f"{judgement.verdict.label}: {judgement.cause}")
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> None:
    """Applies `nightly_for` to the rows of every table of recipes."""
    if is_case(pyfuncitem) and not pyfuncitem.config.option.rl_nightly:
        require_nightly(not any(is_nightly(pyfuncitem.funcargs.get(kind)) for kind in ROW_KINDS))


def _failed_assertion(error: BaseException) -> Judgement:
    place = pytest.ExceptionInfo.from_exception(error)
    frame = (place.traceback.filter(place) or place.traceback)[-1]
    return Judgement(
        Verdict.FAIL,
        f"An assertion of the case fails, but should hold: {error}",
        details={"raised at": f"{frame.path}:{frame.lineno + 1}"},
        code="assertion",
        evidence=str(error),
    )


def _full_disk() -> str:
    for folder in (Path(system.short_temp_root()), paths.cache_dir("")):
        with contextlib.suppress(OSError):
            if shutil.disk_usage(folder).free < _LEAST_FREE_BYTES:
                return f"the disk that holds {folder} is full"
    return ""


def _say(item: pytest.Item, text: str) -> None:
    """A diagnosis takes minutes. A worker's stderr reaches the terminal at once."""
    capture = item.config.pluginmanager.get_plugin("capturemanager")
    with capture.global_and_fixture_disabled() if capture else contextlib.nullcontext():
        print(f"diagnosing {item.name}, {text}", file=sys.stderr, flush=True)


def _record(item: pytest.Function, found: Judgement) -> Judgement:
    option, run = item.config.option, item.config.stash[RUN]
    nearest = run.nearest.get(library_of(item.name.partition("[")[2]).package, [])
    judgement, entry = settle(
        case_id(item), found, run.expectations, nearest, needs_evidence=option.rl_strict
    )
    if found.verdict is Verdict.NOT_RUN and canonicalize_name(found.needs) in required(item.config):
        message = (
            f"The case is not run, but --require {found.needs} says it should: {found.message}"
        )
        judgement = replace(found, verdict=Verdict.FAIL, message=message)
    installed = item.config.inipath == paths.CHECK_SETTINGS
    inside = item.path.is_relative_to(item.config.rootpath)
    again = ["rlconform", "check"] if installed else ["pytest"]
    again.append(item.nodeid if inside else f"{item.path}::{item.name}")
    again += [f"--rl-plugin={file}" for file in option.rl_plugin]
    again += [f"--rl-python={option.rl_python}"] if option.rl_python else []
    again += [f"--rl-project={option.rl_project}"] if option.rl_project else []
    again += [f"--require={name}" for name in option.require or ()]
    again += [f"--rl-expectations={option.rl_expectations}"] if option.rl_expectations else []
    again += ["--rl-strict"] if option.rl_strict else []
    again += ["--rl-nightly"] if option.rl_nightly else []
    again += [f"--rl-seed={option.rl_seed}"] if option.rl_seed != jobs.SEED else []
    if option.rl_baseline and "bench" in item.fixturenames:
        again.append(f"--rl-baseline={option.rl_baseline}")
    probes: Any = item.funcargs["probes"]
    wanted = {"all": True, "unexpected": judgement.verdict.is_red, "none": False}[
        option.rl_diagnose
    ]
    traceable = probes.compared and "torch" in probes.target.versions
    if wanted and traceable and kind_of(judgement.code) == DIFFERS:
        judgement = diagnosed(judgement, probes, probes.compared, functools.partial(_say, item))
    item.stash[_RESULT] = CaseResult(
        id=case_id(item),
        verdict=judgement.verdict,
        found=found.verdict,
        message=judgement.message,
        cause=judgement.cause,
        fix=judgement.fix,
        details={label: text for label, text in judgement.details.items() if text},
        observed=dict(judgement.observed),
        expectation=entry.id if entry else "",
        intermittent=any(e.intermittent and e.covers(case_id(item)) for e in run.faults),
        link=entry.link if entry else "",
        command=shlex.join(again),
        facts=kept_facts(probes.facts, judgement.verdict),
        code=judgement.code,
        faults=faults_behind(case_id(item), found, run.faults) if entry else {},
    )
    return judgement


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, Any]:
    """Puts the result on the report, which is how it gets from a worker to the controller."""
    report = yield
    if is_case(item):
        report.rlconform_case = case_id(item)
        report.rlconform_control = item.get_closest_marker("control") is not None
        if report.when == "call" and _RESULT in item.stash:
            result = replace(item.stash[_RESULT], seconds=round(report.duration, 3))
            report.rlconform_result = json.dumps(vars(result))
    return report
