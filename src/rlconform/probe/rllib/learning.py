"""RLlib's algorithms as pupils of the learning suite. runtime/learning.py describes them."""

from __future__ import annotations

import contextlib
import math
import tempfile
from pathlib import Path
from typing import Any, Iterator

from ..protocol import Recipe
from ..runtime.learning import Pupil
from ..runtime.named import find
from .building import adapter, built
from .learner_threads import wait_until_resting
from .learning_networks import ModuleNetworks, PolicyNetworks

#: Where each generation's result has a figure. A path's last key may be a table of agents.
_FIGURES = {
    "mean return": ("env_runners/episode_return_mean", "episode_reward_mean"),
    "least return": ("env_runners/episode_return_min", "episode_reward_min"),
    "greatest return": ("env_runners/episode_return_max", "episode_reward_max"),
    "mean length": ("env_runners/episode_len_mean", "episode_len_mean"),
    "steps": ("env_runners/num_env_steps_sampled_lifetime", "timesteps_total"),
    "episodes": ("env_runners/num_episodes_lifetime", "episodes_total"),
}
_FIGURES_OF_AGENTS = {
    "return of": ("env_runners/agent_episode_returns_mean", "policy_reward_mean"),
    "steps of": ("env_runners/num_agent_steps_sampled_lifetime",),
    "steps of all agents": ("agent_timesteps_total",),
}


def _figures(result: dict[str, Any], places: dict[str, tuple[str, ...]]) -> dict[str, float]:
    figures = {}
    for name, paths in places.items():
        for path in paths:
            found: Any = result
            for key in path.split("/"):
                found = (found or {}).get(key)
            if isinstance(found, dict):
                figures.update({f"{name} {agent}": float(found[agent]) for agent in found})
            elif found is not None:
                figures[name] = float(found)
    return {name: figure for name, figure in figures.items() if not math.isnan(figure)}


class _Pupil:
    def __init__(self, algorithm: Any, recipe: Recipe) -> None:
        self.algorithm, self._names = algorithm, recipe.get("policies", ["default_policy"])
        self._networks: dict[int, ModuleNetworks | PolicyNetworks] = {}
        self._may_lag = False

    def _networks_of(self, agent: int) -> ModuleNetworks | PolicyNetworks:
        if agent not in self._networks:
            learners = getattr(self.algorithm, "learner_group", None)
            kind = PolicyNetworks if learners is None else ModuleNetworks
            self._networks[agent] = kind(self.algorithm, self._names[agent])
        return self._networks[agent]

    def train(self) -> dict[str, float]:
        places = {**_FIGURES, **(_FIGURES_OF_AGENTS if len(self._names) > 1 else {})}
        self._may_lag = True
        return _figures(self.algorithm.train(), places)

    def values(self, observations: Any, agent: int) -> tuple[Any, Any]:
        return self._networks_of(agent).values(observations)

    def weights(self, agent: int) -> dict[str, Any]:
        if self._may_lag:
            wait_until_resting()
            self._may_lag = False
        weights = self._networks_of(agent).weights()
        return {name: tensor for name, tensor in weights.items() if "target" not in name}

    def target_weights(self, agent: int) -> dict[str, Any]:
        weights = self._networks_of(agent).weights()
        return {name: tensor for name, tensor in weights.items() if "target" in name}

    def act(self, observation: Any) -> Any:
        return self._networks_of(0).best_action(observation)


@contextlib.contextmanager
def pupil(recipe: Recipe, seed: int, episodes: Any) -> Iterator[Pupil]:
    if episodes:
        env = find(recipe["env"])(recipe["env_config"])
        reading = adapter().write_dataset(env, episodes, Path(tempfile.mkdtemp()))
        recipe = {**recipe, "offline": False, "config": {**recipe["config"], **reading}}
    with built(recipe, adapter().configure(recipe, seed)) as algorithm:
        yield _Pupil(algorithm, recipe)
