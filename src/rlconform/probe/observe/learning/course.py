"""One training on a lesson: its budget, its time limit, and the steps that were taken."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, Iterator, NamedTuple, cast

import numpy as np

from ...protocol import Recipe
from ...protocol.learning import Lesson, Progress
from ...runtime.exceptions import stage, watching_threads
from ...runtime.learning import Pupil, pupil
from ..digest import as_array
from ..stalls import Stalled, ending_stalls

#: A learner thread that polls would keep the sampler waiting for 5 ms after each call of torch.
_SWITCH_SECONDS = 1e-4


class Step(NamedTuple):
    """What an environment has noted."""

    agent: str
    #: It is 1 in an episode's first step.
    age: int
    situation: str
    best: list[float]
    #: The action, with a Box counted from 0 to 1.
    chosen: list[float]
    given: list[float]
    fits: bool
    reward: float
    ending: str


class Course:
    def __init__(self, recipe: Recipe, log: Path, reraise: Callable[[], None]) -> None:
        self.recipe, self._log, self._reraise = recipe, log, reraise
        self.lesson = cast(Lesson, recipe["env_config"])
        self.pupil: Pupil
        #: The steps of all environments, and those of each.
        self.steps: list[Step] = []
        self.streams: dict[str, list[Step]] = {}
        self.reported: dict[str, float] = {}
        self.progress = Progress(steps=0, cut_short=False)
        self._read: dict[str, int] = {}
        self._iterations = 0

    def weights(self, agent: int = 0) -> dict[str, Any]:
        return {name: np.array(as_array(w)) for name, w in self.pupil.weights(agent).items()}

    def _sizes(self) -> dict[str, int]:
        return {file.name: file.stat().st_size for file in self._log.iterdir()}

    def read_steps(self) -> None:
        for name in sorted(self._sizes()):
            with (self._log / name).open("rb") as file:
                file.seek(self._read.get(name, 0))
                lines = [line for line in file if line.endswith(b"\n")]
            self._read[name] = self._read.get(name, 0) + sum(map(len, lines))
            steps = [Step(*json.loads(line)) for line in lines]
            self.steps += steps
            self.streams.setdefault(name, []).extend(steps)

    def train(self, budget: int, enough: Callable[[], bool] = lambda: False) -> None:
        """Asks `enough` after each iteration that has taken a step."""
        deadline = time.monotonic() + float(os.environ["RLCONFORM_PATIENCE"])
        usual = sys.getswitchinterval()
        try:
            sys.setswitchinterval(_SWITCH_SECONDS)
            with ending_stalls(lambda: (self._iterations, self._sizes())):
                while self.progress["steps"] < budget and not self.progress["cut_short"]:
                    if self._iterate() and enough():
                        return
                    self.progress["cut_short"] = time.monotonic() > deadline
        except Stalled as stalled:
            self.progress["stall"] = stalled.stall
        finally:
            sys.setswitchinterval(usual)

    def _iterate(self) -> bool:
        with stage("training step"):
            self.reported.update(self.pupil.train())
            self._reraise()
        self._iterations += 1
        self.read_steps()
        agents = 1 + ("second" in self.lesson)
        before = self.progress["steps"]
        taken = self._iterations if self.recipe["offline"] else len(self.steps) // agents
        self.progress["steps"] = taken
        if taken == before:
            time.sleep(0.005)  # `train` may return at once, and leave the workers no core
        return taken > before


@contextlib.contextmanager
def course(recipe: Recipe, seed: int, episodes: Any = None) -> Iterator[Course]:
    log = tempfile.mkdtemp()
    recipe = {**recipe, "env_config": {**recipe["env_config"], "log": log}}
    with watching_threads() as reraise, pupil(recipe, seed, episodes) as built:
        running = Course(recipe, Path(log), reraise)
        running.pupil = built
        running.read_steps()  # a library may try the environment out, and that is no training
        running.steps.clear()
        running.streams.clear()
        yield running
