"""One training on a probe environment: its budget, its time limit, and the steps taken."""

from __future__ import annotations

import contextlib
import itertools
import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, Iterator, NamedTuple, cast

import numpy as np

from ...protocol import Recipe
from ...protocol.learning import Progress, Task
from ...runtime.agent import Agent
from ...runtime.exceptions import stage, watching_threads
from ...runtime.library import backend_of
from ..digest import as_array
from ..stalls import Stalled, ending_stalls
from ..training import time_limit

#: A learner thread that polls would keep the sampler waiting for 5 ms after each call of torch.
_SWITCH_SECONDS = 1e-4


class LoggedStep(NamedTuple):
    """One step, as a probe environment has logged it."""

    agent: str
    #: The step's number in its episode, from 1.
    age: int
    situation: str
    best: list[float]
    #: The action, with a Box's bounds scaled to 0 and 1.
    chosen: list[float]
    given: list[float]
    fits: bool
    reward: float
    ending: str


class ProbeTraining:
    def __init__(self, agent: Agent, recipe: Recipe, reraise: Callable[[], None]) -> None:
        self.agent, self.recipe, self._reraise = agent, recipe, reraise
        self.task = cast(Task, recipe["env_config"])
        #: The steps of all environments, and those of each.
        self.steps: list[LoggedStep] = []
        self.streams: dict[str, list[LoggedStep]] = {}
        self.after_iteration: Callable[[], None] = lambda: None
        self.progress = Progress(steps=0, cut_short=False)
        self._log = Path(self.task["log"])
        self._bytes_read: dict[str, int] = {}
        self._iterations = 0

    def weights(self, policy: int = 0, targets: bool = False) -> dict[str, Any]:
        """Copies of a policy's trained weights, or with `targets` of its target networks'."""
        found, is_target = self.agent.policy_weights(policy).items(), self.agent.is_target
        return {name: np.array(as_array(w)) for name, w in found if is_target(name) == targets}

    def _sizes(self) -> dict[str, int]:
        return {file.name: file.stat().st_size for file in self._log.iterdir()}

    def read_steps(self) -> None:
        for name in sorted(self._sizes()):
            with (self._log / name).open("rb") as file:
                file.seek(self._bytes_read.get(name, 0))
                lines = list(itertools.takewhile(lambda line: line.endswith(b"\n"), file))
            self._bytes_read[name] = self._bytes_read.get(name, 0) + sum(map(len, lines))
            steps = [LoggedStep(*json.loads(line)) for line in lines]
            self.steps += steps
            self.streams.setdefault(name, []).extend(steps)

    def train(self, budget: int, enough: Callable[[], bool] = lambda: False) -> None:
        """Asks `enough` after each iteration that has taken a step."""
        is_late = time_limit()
        usual = sys.getswitchinterval()
        try:
            sys.setswitchinterval(_SWITCH_SECONDS)
            with ending_stalls(lambda: (self._iterations, self._sizes())):
                while self.progress["steps"] < budget and not self.progress["cut_short"]:
                    if self._iterate() and enough():
                        return
                    self.progress["cut_short"] = is_late()
        except Stalled as stalled:
            self.progress["stall"] = stalled.stall
        finally:
            sys.setswitchinterval(usual)

    def _iterate(self) -> bool:
        """Returns whether the iteration has taken a step."""
        with stage("training step"):
            self.agent.train(self.agent.iteration_steps)
            self.after_iteration()
            self._reraise()
        self._iterations += 1
        self.read_steps()
        agents = 1 + ("second" in self.task)
        before = self.progress["steps"]
        taken = self._iterations if self.recipe["offline"] else len(self.steps) // agents
        self.progress["steps"] = taken
        if taken == before:
            time.sleep(0.005)  # `train` may return at once, and leave the workers no core
        return taken > before


@contextlib.contextmanager
def start_training(recipe: Recipe, seed: int, episodes: Any = None) -> Iterator[ProbeTraining]:
    """An offline algorithm gets `episodes` as its data."""
    recipe = {**recipe, "env_config": {**recipe["env_config"], "log": tempfile.mkdtemp()}}
    backend = backend_of(recipe)
    building = (
        backend.build_offline(recipe, seed, episodes) if episodes else backend.build(recipe, seed)
    )
    with watching_threads() as reraise, building as agent:
        training = ProbeTraining(agent, recipe, reraise)
        training.read_steps()  # a library may try the environment out, which is not training
        training.steps.clear()
        training.streams.clear()
        yield training
