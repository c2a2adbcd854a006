"""Our own torch trainers as agents."""

from __future__ import annotations

import contextlib
import copy
from pathlib import Path
from statistics import mean
from typing import Any, ContextManager, Mapping, cast

import numpy as np

from ..envs.probe_environments import World, world_of
from ..observe.digest import as_array
from ..protocol import Recipe
from ..protocol.checkpoints import REPLAY, Subject
from ..protocol.learning import Task
from ..runtime.agent import Agent, Backend
from ..runtime.devices import torch_name
from .trainers import load

_FILE = "trainer.pkl"
#: Longer than a rollout and no multiple of one, so that a checkpoint falls in the middle of one.
_STEPS_BETWEEN_SAVES = 37


class TrainerAgent(Agent):
    def __init__(self, recipe: Recipe, seed: int, device: str = "cpu") -> None:
        """A recipe's `algorithm` is the trainer's file. Its `config` replaces class attributes."""
        self.name = Path(recipe["algorithm"]).stem
        kind = type("Trainer", (load(recipe["algorithm"]).Trainer,), dict(recipe["config"]))
        world, device = world_of(cast(Task, recipe["env_config"])), recipe.get("device", device)
        self.trainer = kind(world, seed, torch_name(device))

    def train(self, steps: int) -> int:
        self.trainer.train(self.trainer.steps + steps)
        return self.trainer.steps

    def act(self, observation: Any) -> Any:
        return self.trainer.best_action(observation)

    def value(self, observations: Any, policy: int) -> tuple[Any, Any]:
        import torch

        with torch.no_grad(), torch.random.fork_rng([]):
            values, bonus = self.trainer.worth(self.trainer.tensor(observations))
        return as_array(values), as_array(bonus)

    def figures(self) -> dict[str, float]:
        figures = {"steps": self.trainer.steps, "episodes": len(self.trainer.episodes)}
        if self.trainer.episodes:
            returns, lengths = zip(*self.trainer.episodes)
            figures.update({"mean return": mean(returns), "mean length": mean(lengths)})
        return figures

    def weights(self) -> dict[str, Any]:
        return dict(self.trainer.nets.named_parameters())

    def is_target(self, name: str) -> bool:
        return not self.weights()[name].requires_grad

    def save(self, folder: Path) -> None:
        self.trainer.save(folder / _FILE)

    def restore(self, folder: Path) -> None:
        self.trainer.restore(folder / _FILE)

    def state_roots(self) -> Mapping[str, Any]:
        return {"nets": self.trainer.nets, REPLAY: self.trainer.memory, "trainer": self.trainer}

    def skip(self, owner: Any, name: str, value: Any) -> bool:
        return isinstance(value, World)

    def fixed_batch(self) -> Any:
        """The steps of a copy that never learns."""
        sampler = copy.deepcopy(self.trainer)
        sampler.memory, sampler.learn = [], lambda: None
        sampler.train(sampler.steps + 32)
        return sampler.memory

    def update(self, batch: Any) -> None:
        trainer = self.trainer
        kept = trainer.memory, trainer.rng
        trainer.memory, trainer.rng = batch, np.random.default_rng(0)
        trainer.learn()
        trainer.memory, trainer.rng = kept

    def play(self, steps: int) -> list[tuple[Any, Any]]:
        env, seen = self.trainer.env, []
        observation = env.reset()[0]
        for _ in range(steps):
            seen.append((observation, self.act(observation)))
            observation = env.step(seen[-1][1])[0]
        return seen


class TrainerBackend(Backend):
    def build(
        self, recipe: Recipe, seed: int, device: str = "cpu", streams: str | None = None
    ) -> ContextManager[Agent]:
        return contextlib.nullcontext(TrainerAgent(recipe, seed, device))

    def build_to_watch(self, recipe: Recipe, seed: int) -> ContextManager[Any]:
        from .exact import training_of

        return contextlib.nullcontext(training_of(recipe, seed))

    def build_to_save(self, subject: Subject, seed: int, folder: Path) -> ContextManager[Agent]:
        agent = TrainerAgent(subject["recipe"], seed)
        agent.iteration_steps = _STEPS_BETWEEN_SAVES
        return contextlib.nullcontext(agent)


BACKEND = TrainerBackend()
