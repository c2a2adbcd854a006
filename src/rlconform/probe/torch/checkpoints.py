"""Our own trainers in the checkpoint suite. runtime/checkpoints.py describes each function."""

from __future__ import annotations

import contextlib
import copy
from pathlib import Path
from typing import Any, Iterator, Mapping

import numpy as np

from ..envs.probe_environments import World
from ..protocol.checkpoints import REPLAY, Subject
from ..runtime.checkpoints import Trainee
from .learning import build

_FILE = "trainer.pkl"
#: Longer than a rollout, and not a multiple of one.
_ITERATION_STEPS = 37


class _Trainee:
    asynchronous = False

    def __init__(self, subject: Subject, seed: int) -> None:
        self.name = Path(subject["recipe"]["algorithm"]).stem
        self.trainer = build(subject["recipe"], seed)

    def skip(self, owner: Any, name: str, value: Any) -> bool:
        return isinstance(value, World)

    def roots(self) -> Mapping[str, Any]:
        trainer = self.trainer
        return {"nets": trainer.nets, REPLAY: trainer.memory, "trainer": trainer}

    def elsewhere(self, read: Any) -> list[Any]:
        return []

    def train(self) -> int:
        self.trainer.train(self.trainer.steps + _ITERATION_STEPS)
        return self.trainer.steps

    def rest(self) -> None:
        pass

    def save(self, folder: Path) -> None:
        self.trainer.save(folder / _FILE)

    def fixed_batch(self) -> Any:
        """The steps of a copy that never learns."""
        sampler = copy.deepcopy(self.trainer)
        sampler.memory, sampler.learn = [], lambda: None
        sampler.train(sampler.steps + 32)
        return sampler.memory

    def update(self, batch: Any) -> None:
        trainer = self.trainer
        kept, trainer.memory, trainer.rng = (
            (trainer.memory, trainer.rng),
            batch,
            np.random.default_rng(0),
        )
        trainer.learn()
        trainer.memory, trainer.rng = kept

    def act(self, steps: int) -> list[tuple[Any, Any]]:
        env, seen = self.trainer.env, []
        observation = env.reset()[0]
        for _ in range(steps):
            seen.append((observation, self.trainer.best_action(observation)))
            observation = env.step(seen[-1][1])[0]
        return seen


@contextlib.contextmanager
def new(subject: Subject, seed: int, folder: Path) -> Iterator[Trainee]:
    yield _Trainee(subject, seed)


@contextlib.contextmanager
def restored(subject: Subject, seed: int, folder: Path, way: str) -> Iterator[Trainee]:
    trainee = _Trainee(subject, seed + 1)
    trainee.trainer.restore(folder / _FILE)
    yield trainee


def act_alone(subject: Subject, folder: Path, observations: list[Any]) -> list[Any]:
    trainer = build(subject["recipe"], seed=0)
    trainer.restore(folder / _FILE)
    return [trainer.best_action(observation) for observation in observations]
