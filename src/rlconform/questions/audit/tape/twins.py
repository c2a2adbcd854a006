"""Runs one twin of the user's script on a tape, and reads what it has recorded."""

import itertools
import json
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from rlconform.core.paths import write_atomically
from rlconform.questions.audit.runs import AuditRunner, Fact, Facts
from rlconform.questions.audit.watch import UNCOMPILED, Watched

if TYPE_CHECKING:  # NumPy is imported only when it is needed, since that is slow
    from numpy import ndarray

_POLL_SECONDS = 0.01
#: A pool of threads does not survive a fork, and each twin would compile Numba's functions again.
_VARIABLES = UNCOMPILED | dict.fromkeys(
    ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_DISABLE_JIT"), "1"
)
_ENDS_EARLY = (
    "on a tape of short episodes, it ends before it has learnt. If it stops at a return that it "
    "takes for solved, raise that above 10"
)
_Answer = TypeVar("_Answer")


class Unanswerable(Exception):
    """A twin or a control has failed. The text is the reason under "not checked"."""


@dataclass(frozen=True)
class Twin:
    """How one run's tape differs from the others. probe/audit/tape/playback.py plays it."""

    #: The class of numbers that is changed, such as "last reward, truncated".
    change: str = ""
    #: "mixed", "swapped" for the same with each flag exchanged, "terminated" or "truncated".
    ends: str = "mixed"
    #: For each environment's number, a step at which its episode ends whatever its length.
    forced_ends: tuple[tuple[int, int], ...] = ()
    #: The length of every episode. With 0 they have 4 to 6 steps.
    length: int = 0
    #: The steps of each environment that count as early.
    early: int = 0
    #: Recording begins at this step, and lasts so many updates, or with 0 until it has `rows`.
    after: int = 0
    updates: int = 0
    rows: int = 512
    #: Whether it also tells the real environment's time limit, and where it is stepped.
    surveys: bool = False
    #: The networks' layers get zeros in place of their inputs.
    blind: bool = False
    #: With 1 the reward grows with the action and with -1 it falls. Only such a twin learns.
    prefers: int = 0
    #: Unless this is 0, learning also ends after this many updates with no step between them.
    updates_in_a_row: int = 0
    #: Whether it keeps its weights in spite of `prefers`.
    frozen: bool = False
    #: Seeds the tape's observations.
    variant: int = 0


@dataclass(frozen=True)
class Recording:
    #: For each sample in each layer: the update, the layer, its width, and a number each for the
    #: sample's input and for the gradient at its output.
    rows: "ndarray"
    #: A sample of each weight's gradient in each update.
    gradients: "ndarray"
    #: For each step of any environment: its number, its count of steps, and the action.
    steps: "ndarray"
    notes: dict[str, Any]
    #: What the twin's environments have told, by topic.
    told: dict[str, list[Fact]]


Play = Callable[[Twin], Recording]


class Twins:
    def __init__(self, runner: AuditRunner, watched: Watched) -> None:
        self._runner, self._framework = runner, watched.framework
        self._seconds = min(runner.request.timeout or 1e9, 60 + 10 * watched.seconds_before_update)
        self._numbers: Iterator[int] = itertools.count(1)

    def forked(self, ask: Callable[[Play], _Answer]) -> _Answer:
        """`ask` gets twins that are forks of one process, so the script's imports are done once."""
        return self._run(ask, fork=True)

    def started_anew(self, twin: Twin) -> Recording:
        """This is slower, but the files of the twin before are put back first."""
        return self._run(lambda play: play(twin), fork=False)

    def _run(self, ask: Callable[[Play], _Answer], fork: bool) -> _Answer:
        answers: list[_Answer] = []
        errors: list[Unanswerable] = []
        requests = itertools.count()

        def when_ready(facts: Facts) -> bool:
            if ready := facts.of("ready"):
                folder = Path(ready[0]["folder"])
                try:
                    answers.append(ask(lambda t: self._play(t, folder, next(requests), facts)))
                except Unanswerable as error:
                    errors.append(error)
            return bool(answers or errors)

        settings = {"fork": fork, "framework": self._framework}
        facts = self._runner.run("tape", "twins", settings, enough=when_ready, env=_VARIABLES)
        if answers:
            return answers[0]
        if errors and not facts.failure:
            raise errors[0]
        if facts.failure:
            raise Unanswerable(f"on a tape of short episodes, {facts.failure}")
        raise Unanswerable("the script resets no environment of Gymnasium or Gym")

    def _play(self, twin: Twin, folder: Path, request: int, facts: Facts) -> Recording:
        import numpy as np

        number = next(self._numbers)
        name, deadline = f"twin-{number}", time.monotonic() + self._seconds + 5
        settings = asdict(twin) | {"name": name, "seconds": self._seconds}
        write_atomically(folder / f"request-{request}", json.dumps(settings))
        while not (file := folder / f"{name}.npz").exists():
            time.sleep(_POLL_SECONDS)
            facts.read(folder / "facts")
            self._runner.show("twins on a tape", number, None)
            for failed in facts.of("twin failed"):
                if failed["name"] == name and not file.exists():
                    raise Unanswerable(f"on a tape of short episodes, it {failed['failure']}")
            if not (self._runner.is_running() or file.exists()):
                raise Unanswerable(_ENDS_EARLY)
            if time.monotonic() > deadline:
                raise Unanswerable("on a tape of short episodes, it does not get to learn")
        facts.read(folder / "facts")
        topics = ("environment", "stepped", "no reset")
        told = {t: [fact for fact in facts.of(t) if fact["name"] == name] for t in topics}
        with np.load(file) as arrays:
            notes = json.loads(arrays["notes"].item())
            steps = np.fromfile(folder / f"{name}.steps", count=3 * notes["steps"]).reshape(-1, 3)
            rows, gradients = (np.nan_to_num(arrays[key]) for key in ("rows", "gradients"))
            return Recording(rows, gradients, steps, notes, told)
