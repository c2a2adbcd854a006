"""The `bench` fixture: measures in the probe, and hands the times to pytest-benchmark."""

import contextlib
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from rlconform.core import paths
from rlconform.core.errors import InputError
from rlconform.core.verdict import Judgement
from rlconform.plugin.cases import case_id
from rlconform.probe.protocol import Block
from rlconform.project.config import PROJECT_CASES
from rlconform.questions.speed.checks import check_speed
from rlconform.questions.speed.measuring import Blocks, measure
from rlconform.results.file import read_results
from rlconform.results.ratios import Speed, latencies, other_hardware
from rlconform.target.pool import Job, ProbePool

#: Ratios differ a little between processes, so the blocks go to several in turn.
_PROCESSES = 3
_MOST_ROUNDS = 2000
_BASELINE = pytest.StashKey[dict[str, Speed]]()
_MEASURED = pytest.StashKey[list[tuple[str, Speed, Judgement]]]()


class ProbeClock:
    """pytest-benchmark's timer. It moves only by the times that the probe has measured."""

    def __init__(self) -> None:
        self.__name__, self.now = "probe", 0.0

    def __call__(self) -> float:
        return self.now

    def replay(self, benchmark: Any, times: list[float]) -> None:
        kept = times[:: -(-len(times) // _MOST_ROUNDS)]
        waiting, self.now = iter(kept), 0.0

        def advance() -> None:
            self.now += next(waiting, 0.0)

        benchmark.pedantic(advance, rounds=len(kept))


_CLOCK = ProbeClock()


class _WithoutPytestBenchmark:
    @pytest.fixture
    def benchmark(self) -> None:
        """Without pytest-benchmark, each benchmark runs once, as a check of its outputs."""


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("rlconform").addoption(
        "--rl-baseline",
        metavar="FILE",
        help="fail the benchmarks whose ratio is worse than in this result file",
    )


@pytest.hookimpl(wrapper=True)  # before xdist counts its workers
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, Any, Any]:
    """A project's cases run in parallel by default, but not where the run is there to measure."""
    option, ours = config.option, paths.SUITES / "benchmarks" / PROJECT_CASES
    named = {Path(word.partition("::")[0]).absolute() for word in config.args}
    is_parallel = option.rl_project and getattr(option, "numprocesses", None) == "auto"
    if is_parallel and (option.rl_baseline or named == {ours}):
        option.numprocesses = 0
    return (yield)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    option = config.option
    if not hasattr(option, "benchmark_disable"):
        config.pluginmanager.register(_WithoutPytestBenchmark())
    elif getattr(option, "tx", None) or hasattr(config, "workerinput"):
        option.benchmark_disable = True  # pytest-benchmark would do this too, but with a warning
    if hasattr(option, "tx") and not option.tx:
        option.dist = "no"  # pytest-benchmark takes our --dist for a sign that there are workers
    config.stash[_MEASURED], config.stash[_BASELINE] = [], {}
    if option.rl_baseline:
        try:
            config.stash[_BASELINE] = _read_baseline(Path(option.rl_baseline))
        except InputError as error:
            raise pytest.UsageError(f"--rl-baseline {error}") from None


def _read_baseline(path: Path) -> dict[str, Speed]:
    if speeds := read_results(path).speeds():
        return speeds
    raise InputError(f"{path}: it holds no ratio; benchmarks are measured only without -n")


def _is_measuring(config: pytest.Config) -> bool:
    session = config.pluginmanager.get_plugin("pytest-benchmark")
    return session is not None and not session.disabled


def pytest_sessionstart(session: pytest.Session) -> None:
    if session.config.option.rl_baseline and not _is_measuring(session.config):
        raise pytest.UsageError(
            "--rl-baseline needs measurements: install pytest-benchmark, and run with -n 0"
        )


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    benchmarks = [item for item in items if "bench" in getattr(item, "fixturenames", ())]
    if hasattr(config.option, "benchmark_disable"):
        for item in benchmarks:
            group = item.name.partition("[")[0].removeprefix("test_")
            item.add_marker(pytest.mark.benchmark(timer=_CLOCK, group=group))
    baseline = config.stash[_BASELINE]
    if baseline and not any(case_id(item) in baseline for item in benchmarks):
        raise pytest.UsageError("--rl-baseline shares no benchmark with this run")


@pytest.fixture(scope="session")
def timing_probes(pytestconfig: pytest.Config, warm_probes: ProbePool) -> Iterator[ProbePool]:
    """Probes that have run nothing but benchmarks, where times count."""
    if not _is_measuring(pytestconfig):
        yield warm_probes
        return
    fresh = ProbePool(
        warm_probes.target,
        timeout=warm_probes.timeout,
        options=warm_probes.options,
        operations=warm_probes.operations,
    )
    with contextlib.closing(fresh):
        yield fresh


@pytest.fixture
def bench(
    request: pytest.FixtureRequest, probes: ProbePool, timing_probes: ProbePool, benchmark: Any
) -> Callable[..., Judgement]:
    """Takes a name, a job or a function that times blocks, and what it is timed against."""
    config = request.config

    def run(
        name: str, subject: Job[Any, Block] | Blocks, reference: str = "its floor"
    ) -> Judgement:
        def block(number: int, seconds: float) -> Block:
            if not isinstance(subject, Job):
                return subject(number, seconds)
            timed = timing_probes.run(subject.but(seconds=seconds), twin=number % _PROCESSES)
            timing_probes.facts.pop()  # the raw times are too many for the result file
            return timed

        if not _is_measuring(config):
            once = block(0, 0)
            if benchmark:
                _CLOCK.replay(benchmark, latencies([once]))
            return check_speed(name, reference, [once])
        baseline = config.stash[_BASELINE].get(case_id(request.node))
        blocks, speed = measure(block, baseline)
        judgement = check_speed(name, reference, blocks, speed, baseline)
        _CLOCK.replay(benchmark, latencies(blocks))
        benchmark.extra_info.update(judgement.observed)
        if speed:
            config.stash[_MEASURED].append((case_id(request.node), speed, judgement))
        return judgement

    return run


def pytest_terminal_summary(config: pytest.Config, terminalreporter: Any) -> None:
    measured, baseline = config.stash[_MEASURED], config.stash[_BASELINE]
    if not measured:
        return
    terminalreporter.section("ratios to the reference, with 95% intervals")
    names = [case.partition("::test_")[2] for case, _, _ in measured]
    width = max(map(len, names))
    for name, (case, speed, judgement) in zip(names, measured, strict=True):
        notes = [judgement.observed.get("trend", "not in the baseline" if baseline else "")]
        notes += [f"(was {baseline[case].ratio:.2f})"] if case in baseline else []
        notes += ["not bit for bit"] if "rounding" in judgement.details["outputs"] else []
        terminalreporter.line(
            f"{name:<{width}} {speed!s:>22}  median {speed.median_us:>9,.1f} us  "
            f"p99 {speed.p99_us:>9,.1f} us {speed.throughput:>11,.0f}/s  {' '.join(notes)}".rstrip()
        )
        if split := judgement.details.get("split"):
            terminalreporter.line(f"  {split}")
    flags = {other_hardware(baseline[c], speed) for c, speed, _ in measured if c in baseline}
    for flag in sorted(flags - {""}):
        terminalreporter.line(flag, yellow=True)
