"""Our own trainers as pupils of the learning suite. runtime/learning.py describes them."""

from __future__ import annotations

import contextlib
from statistics import mean
from typing import Any, Iterator, cast

from ..envs.probe_environments import world_of
from ..protocol import Recipe
from ..protocol.learning import Lesson
from ..runtime.learning import Pupil
from .trainers import load

_ITERATION_STEPS = 16


def build(recipe: Recipe, seed: int) -> Any:
    """A recipe's `algorithm` is the trainer's file, and its `config` replaces class attributes."""
    trainer = type("Trainer", (load(recipe["algorithm"]).Trainer,), dict(recipe["config"]))
    return trainer(world_of(cast(Lesson, recipe["env_config"])), seed)


class _Pupil:
    def __init__(self, trainer: Any) -> None:
        self._trainer = trainer

    def train(self) -> dict[str, float]:
        trainer = self._trainer
        trainer.train(trainer.steps + _ITERATION_STEPS)
        figures = {"steps": trainer.steps, "episodes": len(trainer.episodes)}
        if trainer.episodes:
            returns, lengths = zip(*trainer.episodes)
            figures.update({"mean return": mean(returns), "mean length": mean(lengths)})
        return figures

    def values(self, observations: Any, agent: int) -> tuple[Any, Any]:
        import torch

        with torch.no_grad(), torch.random.fork_rng([]):
            values, bonus = self._trainer.worth(torch.as_tensor(observations))
        return values.numpy(), bonus.numpy()

    def weights(self, agent: int) -> dict[str, Any]:
        return {name: w for name, w in self._trainer.nets.named_parameters() if w.requires_grad}

    def target_weights(self, agent: int) -> dict[str, Any]:
        return {name: w for name, w in self._trainer.nets.named_parameters() if not w.requires_grad}

    def act(self, observation: Any) -> Any:
        return self._trainer.best_action(observation)


@contextlib.contextmanager
def pupil(recipe: Recipe, seed: int, episodes: Any) -> Iterator[Pupil]:
    yield _Pupil(build(recipe, seed))
