"""What the learning suite asks of a library: the function `pupil` in its folder's learning.py."""

from __future__ import annotations

import importlib
from typing import Any, ContextManager, Protocol

from ..protocol import Recipe


class Pupil(Protocol):
    """An algorithm that has been built on a lesson. Agents are counted from 0."""

    def train(self) -> dict[str, float]:
        """One iteration. Returns the figures that it reports, named as in `Figures`."""

    def values(self, observations: Any, agent: int) -> tuple[Any, Any]:
        """For each observation the critic's value, and the bonus that its targets add to that."""

    def weights(self, agent: int) -> dict[str, Any]:
        """The tensors that an optimizer changes, which leaves out target networks."""

    def target_weights(self, agent: int) -> dict[str, Any]:
        """Those of its target networks, as far as they can be read."""

    def act(self, observation: Any) -> Any:
        """The policy's best action."""


def pupil(recipe: Recipe, seed: int, episodes: Any = None) -> ContextManager[Pupil]:
    """An offline algorithm gets `episodes` as its data."""
    module = importlib.import_module(f"..{recipe['library']}.learning", __package__)
    return module.pupil(recipe, seed, episodes)
