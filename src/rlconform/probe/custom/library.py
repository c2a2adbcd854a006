"""The backend for a recipe whose `agent` names a class."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import ContextManager, Iterator

from ..protocol import Recipe
from ..protocol.checkpoints import Subject
from ..runtime.agent import Agent, Backend, Unsupported
from .agent import CustomAgent
from .checkpoints import SavedAgent


class CustomBackend(Backend):
    @contextlib.contextmanager
    def build(
        self, recipe: Recipe, seed: int, device: str = "cpu", streams: str | None = None
    ) -> Iterator[Agent]:
        agent, kind = CustomAgent(recipe, seed, streams), recipe["env_config"].get("kind")
        if kind != "walk":  # without torch we cannot see where a warm-up ends
            agent.iteration_steps = 256 if agent.policy_weights() else 1024
        if kind:  # a warm-up does not count against the budget of a probe environment
            agent.train(1)
        yield agent
        if streams and not agent.weights():
            reason = f"{agent.name} holds no torch parameter or NumPy array that we could find"
            raise Unsupported("weights", reason)
        if streams:
            agent.answers()  # on the user's own spaces too, its answers must be valid

    def build_to_save(self, subject: Subject, seed: int, folder: Path) -> ContextManager[Agent]:
        return contextlib.nullcontext(SavedAgent(subject["recipe"], seed))


BACKEND = CustomBackend()
