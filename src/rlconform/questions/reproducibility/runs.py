"""Runs the user's command once, under the tracer, and follows it."""

import contextlib
import os
import shlex
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from rlconform.core import paths
from rlconform.core.errors import InputError
from rlconform.questions.reproducibility.comparison import Comparison, Divergence
from rlconform.questions.reproducibility.outputs import Output, read_outputs
from rlconform.questions.reproducibility.preload.library import (
    Libtorch,
    LoaderLogs,
    Preload,
    loader_log,
)
from rlconform.questions.reproducibility.protocol import Note, Plan
from rlconform.questions.reproducibility.standard_input import Replay
from rlconform.questions.reproducibility.traces import WEIGHT_STAGES, Progress, lines
from rlconform.target.client import ray_containment
from rlconform.target.guard.files import FileGuard, FileInUse
from rlconform.target.guard.launcher import Launch
from rlconform.target.sandbox import Contained

_POLL_SECONDS = 0.05
#: With no time limit given, a command that neither trains nor prints for this long has hung.
SILENCE_SECONDS = 600
#: C's `time` may lag the precise clock by a tick of the kernel.
_CLOCK_LAG = 0.02
#: The key of address randomisation, a suspect that the launcher pins in place of the tracer.
ADDRESSES = "addresses"
#: Called with the run's label, its optimizer steps so far, and the step at which it will stop.
Show = Callable[[str, int, int | None], None]
#: Called with each line that the user should see at once.
Say = Callable[[str], None]


@dataclass(frozen=True)
class Request:
    command: Sequence[str]
    runs: int = 2
    steps: int | None = None
    timeout: float | None = None
    #: Files that the command writes; "-" is what it prints.
    compare: Sequence[str] = ()
    vary_threads: bool = False
    #: Keep Ray on loopback, with a scratch HOME.
    contain: bool = False
    env: Mapping[str, str] = field(default_factory=dict)
    #: Where the command runs.
    folder: Path = field(default_factory=Path.cwd)
    #: Installed packages that count as the user's code.
    own: Sequence[str] = ()
    #: The descriptor from which every run gets the same standard input.
    stdin: int | None = None

    def validate(self) -> None:
        if not self.command:
            raise InputError("there is no command to run; put it after --")
        if self.runs < 2:
            raise InputError("--runs should be at least 2")
        for name, value in (("steps", self.steps), ("timeout", self.timeout)):
            if value is not None and not value > 0:
                raise InputError(f"--{name} should be above zero")
        for package in self.own:
            if not all(part.isidentifier() for part in package.split(".")):
                raise InputError(
                    f"--own takes the name that a package is imported by, not {package!r}"
                )


@dataclass
class CommandRun:
    name: str
    box: Contained
    hash_seed: str
    progress: Progress
    seconds: float = 0.0
    began: float = 0.0
    #: The exit status, where the command ended by itself.
    status: int | None = None
    #: Why we ended it: "steps", "budget", "difference", "timeout", "crash", "libtorch" or "files".
    stopped: str = ""
    divergence: Divergence | None = None
    #: The first difference in the weights or gradients alone, where that was asked for.
    weights_divergence: Divergence | None = None
    #: The files that `--compare` names, read before they were taken away.
    files: dict[str, Output] = field(default_factory=dict)
    _notes: defaultdict[str, list[Note]] = field(default_factory=lambda: defaultdict(list))
    _notes_read: int = 0

    @property
    def trace(self) -> Path:
        return self.progress.folder

    @property
    def whole(self) -> bool:
        """Whether the command ended by itself, and succeeded."""
        return self.status == 0

    @property
    def steps(self) -> int:
        """Optimizer steps, or environment steps for a program that has no torch optimizer."""
        if self.progress.updates:
            return self.progress.updates
        optimizes = self.notes("torch") and (self.notes("optimizer") or self.notes("native"))
        counts_environment = self.notes("python") and not optimizes
        return self.progress.environment_steps * bool(counts_environment)

    def all_notes(self, topic: str) -> list[Note]:
        if (file := self.trace / "notes").exists():
            for line in lines(file, self._notes_read):
                self._notes_read += len(line)
                with contextlib.suppress(ValueError):  # cut off by a process that was killed
                    note = Note.parse(line)
                    self._notes[note.topic].append(note)
        return self._notes[topic]

    def notes(self, topic: str) -> dict[str, Note]:
        """By key. Where processes say the same thing, the first counts."""
        found: dict[str, Note] = {}
        for note in self.all_notes(topic):
            found.setdefault(note.key, note)
        return found

    def failure(self, problem: str) -> InputError:
        tail = self.box.tail()
        return InputError(
            f"{problem}. " + (f"Its output ends:\n{tail}" if tail else "It printed nothing.")
        )


@dataclass
class _Comparisons:
    """A run against its reference: in everything, and perhaps in the weights alone."""

    reference: CommandRun
    everything: Comparison
    weights: Comparison | None

    def caught_up(self, run: CommandRun) -> bool:
        return run.stopped == "steps" or run.steps >= max(self.reference.steps, 1)

    def is_decided(self, run: CommandRun) -> bool:
        """Whether the run can be stopped: it differs, and going on would not add to the answer."""
        run.divergence = self.everything.advance(caught_up := self.caught_up(run))
        if not run.divergence or self.weights is None or not self.reference.progress.updates:
            return bool(run.divergence)
        return run.divergence.stage in WEIGHT_STAGES or bool(self.weights.advance(caught_up))


class Runner:
    """Keeps the traces of its runs until it is closed. It protects files only if given `files`."""

    def __init__(
        self,
        request: Request,
        show: Show | None = None,
        say: Say | None = None,
        files: FileGuard | None = None,
    ) -> None:
        self.request = request
        self.runs: list[CommandRun] = []
        self._show = show or (lambda *_: None)
        self.say = say or (lambda _: None)
        self._files = files
        #: Set `looks_for_libtorch` to have a run stopped once a native program loads libtorch.
        self.looks_for_libtorch = False
        self.libtorch: Libtorch | None = None
        self.preload: Preload | None = None
        #: Called with a run's first difference as soon as that is known.
        self.on_difference: Callable[[CommandRun], None] = lambda _: None
        self._environment = {**os.environ, **request.env}
        self._environment.pop("RLCONFORM_PARENT", None)
        self.program = shutil.which(request.command[0], path=self._environment.get("PATH"))
        if not self.program:
            there = Path(request.command[0]).is_file()
            problem = "is not executable; put its interpreter first" if there else "was not found"
            raise InputError(f"the command {shlex.quote(request.command[0])} {problem}")
        self._input = Replay(request.stdin)

    def users_hash_seed(self) -> str | None:
        seed = self._environment.get("PYTHONHASHSEED", "")
        return seed if seed.isdigit() else None

    def run(
        self,
        label: str,
        plan: Plan | Mapping[str, int],
        *,
        hash_seed: str,
        against: CommandRun | None = None,
        budget: Callable[[CommandRun, float], bool] | None = None,
        env: Mapping[str, str] | None = None,
        same_second: bool = False,
    ) -> CommandRun:
        """The run ends once it differs from `against`, or once `budget` is used up."""
        plan = plan if isinstance(plan, Plan) else Plan(last_step=plan.get("last_step"))
        while True:
            if not same_second:  # a seed of `int(time.time())` must differ from the last run's
                time.sleep(1 - time.time() % 1 + _CLOCK_LAG)
            try:
                return self._run(label, plan, hash_seed, against, budget, env or {})
            except FileInUse:
                self.forget_last()

    def _run(
        self,
        label: str,
        plan: Plan,
        hash_seed: str,
        against: CommandRun | None,
        budget: Callable[[CommandRun, float], bool] | None,
        env: Mapping[str, str],
    ) -> CommandRun:
        box = Contained()
        run = CommandRun(
            f"run-{len(self.runs) + 1}", box, hash_seed, Progress(box.scratch / "trace")
        )
        self.runs.append(run)
        run.trace.mkdir()
        comparisons = None
        if against:
            pair = against.trace, against.whole, run.trace
            weights = None if plan.pinning else Comparison(*pair, stages=WEIGHT_STAGES)
            comparisons = _Comparisons(against, Comparison(*pair), weights)
        with contextlib.ExitStack() as stack:
            journal = None
            if self._files:
                journal = stack.enter_context(self._files.watching(run.name, box.scratch, box.stop))
            self._start(run, plan, journal, env)
            self._follow(run, f"{run.name}: {label}", plan, comparisons, budget)
            box.stop()
            if run.whole and not plan.pinning:
                names, folder = self.request.compare, self.request.folder
                run.files = read_outputs(names, folder, run.name, run.began, box.scratch)
        if error := self._input.error:
            raise InputError(f"standard input could not be kept for the next run: {error.strerror}")
        run.progress.advance()
        if comparisons:
            ending = run.whole, comparisons.caught_up(run)
            run.divergence = comparisons.everything.finish(*ending)
            if run.divergence and comparisons.weights:
                run.weights_divergence = comparisons.weights.finish(*ending)
                self.on_difference(run)
        if run.stopped != "libtorch":
            self.say(f"{run.name}: {label}: {_summary(run, against)}")
        return run

    def _start(
        self, run: CommandRun, plan: Plan, journal: Path | None, env: Mapping[str, str]
    ) -> None:
        scratch, request = run.box.scratch, self.request
        # Where system calls cannot be watched, hooks in Python save the files instead.
        in_python = bool(self._files and self._files.unwatched_because)
        own, journal_path = tuple(request.own), str(journal) if journal else None
        replace(plan, own=own, journal=journal_path if in_python else None).write(run.trace)
        hook = [str(paths.PROBE / "trace_hook"), self._environment.get("PYTHONPATH", "")]
        given = (
            ray_containment(scratch, self._environment) if request.contain else self._environment
        )
        command = [word.replace("{run}", run.name) for word in request.command]
        # A native program's stack begins below its arguments, so their total length must not vary.
        padding = " " * (len("run-1000") - len(run.name)) * " ".join(request.command).count("{run}")
        environment = {
            **given,
            **env,
            **(loader_log(scratch) if self.looks_for_libtorch else {}),
            **(self.preload.variables(given) if self.preload else {}),
            "PYTHONPATH": os.pathsep.join(filter(None, hook)),
            "PYTHONHASHSEED": run.hash_seed,
            "RLCONFORM_TRACE": str(run.trace),
            "RLCONFORM_LAST_STEP": str(plan.last_step or 0),  # for the C++ header
            "RLCONFORM_PADDING": padding,
        }
        launch = Launch(
            str(run.box.output),
            journal=None if in_python else journal_path,
            fixed_addresses=bool(self.preload and plan.pinning) and ADDRESSES not in plan.released,
        )
        run.began = time.time()
        process = run.box.start(
            launch.words(*command), environment, cwd=request.folder, loopback=request.contain
        )
        assert process.stdin and process.stdout
        process.stdout.close()
        self._input.feed(process.stdin)

    def _follow(
        self,
        run: CommandRun,
        label: str,
        plan: Plan,
        comparisons: _Comparisons | None,
        budget: Callable[[CommandRun, float], bool] | None,
    ) -> None:
        start = last_activity = time.monotonic()
        printed, logs = 0, LoaderLogs(run.box.scratch)
        while not run.stopped and run.status is None:
            # Polling takes time from the training, so a longer run is polled less often.
            time.sleep(min(10, 1 + run.seconds) * _POLL_SECONDS)
            run.status = run.box.status()
            now = time.monotonic()
            # The time in which the guard copies a file does not count against the command.
            if self._files and self._files.is_delaying_the_run():
                start, last_activity = now - run.seconds, now
            run.seconds = now - start
            if run.progress.advance() or printed != (printed := run.box.printed_bytes()):
                last_activity = now
            steps = run.steps
            self._show(label, steps, plan.last_step)
            if self.looks_for_libtorch and (found := logs.libtorch()):
                self.libtorch, run.stopped = found, "libtorch"
            elif run.status is not None:
                break
            elif self._files and self._files.has_refused():
                run.stopped = "files"
            elif run.notes("crashed"):
                run.stopped = "crash"
            elif comparisons and comparisons.is_decided(run):
                run.stopped = "difference"
            elif steps >= (plan.last_step or 1e18) and (
                run.notes("reached") or not run.progress.updates
            ):
                run.stopped = "steps"
            elif budget and budget(run, run.seconds):
                run.stopped = "budget"
            elif self.request.timeout is None:
                run.stopped = "timeout" if now - last_activity > SILENCE_SECONDS else ""
            elif run.seconds > self.request.timeout:
                run.stopped = "timeout"
            if run.divergence:
                self.on_difference(run)

    def forget_last(self) -> None:
        self.runs.pop().box.close()

    def close(self) -> None:
        self._input.close()
        for run in self.runs:
            run.box.close()


def _summary(run: CommandRun, against: CommandRun | None) -> str:
    unit = "optimizer" if run.steps == run.progress.updates else "environment"
    text = f"{run.steps:,} {unit} steps in {run.seconds:.1f} s"
    if run.status or run.stopped in ("crash", "timeout"):
        return f"{text}, failed"
    if against and run.progress.records:
        return f"{text}, {'differs from' if run.divergence else 'matches'} {against.name}"
    return text
