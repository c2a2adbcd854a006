"""Stable-Baselines3's algorithms as pupils. runtime/learning.py describes them."""

from __future__ import annotations

import contextlib
from typing import Any, Iterator

from stable_baselines3.common.logger import KVWriter

from ..protocol import Recipe
from ..runtime.learning import Pupil
from . import networks
from .building import Built, built
from .iterations import iterate

_FIGURES = {
    "mean return": "rollout/ep_rew_mean",
    "mean length": "rollout/ep_len_mean",
    "episodes": "time/episodes",
}


class _Pupil(KVWriter):
    """It reads the figures as one of the logger's outputs."""

    def __init__(self, made: Built) -> None:
        self._model, self._horizon = made.model, made.around["n_timesteps"]
        self._logged: dict[str, Any] = {}
        self._model.logger.output_formats.append(self)

    def write(self, key_values: dict[str, Any], *_: Any, **__: Any) -> None:
        self._logged.update(key_values)

    def train(self) -> dict[str, float]:
        iterate(self._model, self._horizon)
        logged = self._logged
        figures = {name: float(logged[key]) for name, key in _FIGURES.items() if key in logged}
        return {**figures, "steps": self._model.num_timesteps}

    def values(self, observations: Any, agent: int) -> tuple[Any, Any]:
        return networks.worth(self._model, observations)

    def weights(self, agent: int) -> dict[str, Any]:
        found = networks.weights(self._model).items()
        return {name: weight for name, weight in found if not networks.is_target(name)}

    def target_weights(self, agent: int) -> dict[str, Any]:
        found = networks.weights(self._model).items()
        return {name: weight for name, weight in found if networks.is_target(name)}

    def act(self, observation: Any) -> Any:
        return networks.best_action(self._model, observation)


@contextlib.contextmanager
def pupil(recipe: Recipe, seed: int, episodes: Any) -> Iterator[Pupil]:
    with built(recipe, seed) as made:
        yield _Pupil(made)
