"""Runs the user's command once, under the tracer, and follows it."""

import json
import os
import shlex
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rlconform.core import paths
from rlconform.core.errors import InputError
from rlconform.core.verdict import Facts
from rlconform.repro.traces import Comparison, Divergence, Progress
from rlconform.target.client import ray_containment
from rlconform.target.sandbox import Contained

_POLL_SECONDS = 0.05
#: With no time limit given, a command that neither trains nor prints for this long has hung.
SILENCE_SECONDS = 600
#: A seed of `int(time.time())` is the same for runs that start within one second.
_SECONDS_APART = 1.05
_last_start = 0.0
#: Is told the run, its optimizer steps so far, and where it will stop.
Show = Callable[[str, int, int | None], None]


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


@dataclass
class Run:
    name: str
    box: Contained
    hash_seed: str
    progress: Progress
    seconds: float = 0.0
    began: float = 0.0
    #: The exit status, where the command ended by itself.
    status: int | None = None
    #: Why we ended it: "steps", "budget", "difference" or "timeout".
    stopped: str = ""
    divergence: Divergence | None = None

    @property
    def trace(self) -> Path:
        return self.progress.folder

    @property
    def whole(self) -> bool:
        return self.status == 0

    def notes(self, topic: str) -> dict[str, Facts]:
        """By key. Where processes say the same thing, the first counts."""
        file, found = self.trace / "notes", dict[str, Facts]()
        for line in file.read_bytes().splitlines(keepends=True) if file.exists() else ():
            if line.endswith(b"\n") and (note := json.loads(line))["topic"] == topic:
                found.setdefault(note["key"], note)
        return found

    def failure(self, problem: str) -> InputError:
        tail = self.box.tail()
        return InputError(
            f"{problem}. " + (f"Its output ends:\n{tail}" if tail else "It printed nothing.")
        )


class Runner:
    """Keeps the traces of its runs until it is closed."""

    def __init__(self, request: Request, show: Show | None = None) -> None:
        self.request = request
        self.runs: list[Run] = []
        self._show = show or (lambda *_: None)
        self._environment = {**os.environ, **request.env}
        self._environment.pop("RLCONFORM_PARENT", None)
        if not shutil.which(request.command[0], path=self._environment.get("PATH")):
            there = Path(request.command[0]).is_file()
            problem = "is not executable; put its interpreter first" if there else "was not found"
            raise InputError(f"the command {shlex.quote(request.command[0])} {problem}")

    def users_hash_seed(self) -> str | None:
        seed = self._environment.get("PYTHONHASHSEED", "")
        return seed if seed.isdigit() else None

    def run(
        self,
        label: str,
        plan: Facts,
        *,
        hash_seed: str,
        against: Run | None = None,
        budget: Callable[[Run, float], bool] | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Run:
        """The run ends at its first difference from `against`, or once `budget` is used up."""
        global _last_start
        time.sleep(max(0, _last_start + _SECONDS_APART - time.time()))
        _last_start = time.time()
        box = Contained()
        (trace := box.scratch / "trace").mkdir()
        run = Run(f"run-{len(self.runs) + 1}", box, hash_seed, Progress(trace), began=time.time())
        self.runs.append(run)
        hook = [str(paths.PROBE / "trace_hook"), self._environment.get("PYTHONPATH", "")]
        environment = {
            **(
                ray_containment(box.scratch, self._environment)
                if self.request.contain
                else self._environment
            ),
            **(env or {}),
            "PYTHONPATH": os.pathsep.join(filter(None, hook)),
            "PYTHONHASHSEED": hash_seed,
            "RLCONFORM_TRACE": str(trace),
            "RLCONFORM_LAST_STEP": str(plan.get("last_step") or 0),  # for the C++ header
            "RLCONFORM_PLAN": json.dumps(plan),
        }
        command = [word.replace("{run}", run.name) for word in self.request.command]
        box.start(
            command,
            environment,
            cwd=self.request.folder,
            loopback=self.request.contain,
            piped=False,
        )
        comparison = Comparison(against.trace, against.whole, trace) if against else None
        self._follow(run, f"{run.name}: {label}", plan, comparison, budget)
        box.stop()
        run.progress.advance()
        run.divergence = comparison.finish(run.whole) if comparison else None
        return run

    def _follow(
        self,
        run: Run,
        label: str,
        plan: Facts,
        comparison: Comparison | None,
        budget: Callable[[Run, float], bool] | None,
    ) -> None:
        start = heard = time.monotonic()
        printed = 0
        while not run.stopped and run.status is None:
            time.sleep(_POLL_SECONDS)
            run.status = run.box.status()
            now = time.monotonic()
            run.seconds = now - start
            if run.progress.advance() or printed != (printed := run.box.printed_bytes()):
                heard = now
            self._show(label, run.progress.updates, plan.get("last_step"))
            if run.status is not None:
                break
            if comparison and comparison.advance():
                run.stopped = "difference"
            elif run.progress.updates >= (plan.get("last_step") or 1e18) and run.notes("reached"):
                run.stopped = "steps"
            elif budget and budget(run, run.seconds):
                run.stopped = "budget"
            elif self.request.timeout is None:
                run.stopped = "timeout" if now - heard > SILENCE_SECONDS else ""
            elif run.seconds > self.request.timeout:
                run.stopped = "timeout"

    def close(self) -> None:
        for run in self.runs:
            run.box.close()
