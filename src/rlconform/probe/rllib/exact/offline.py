"""An offline algorithm's learner, which gets episodes of random actions without Ray Data."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
import torch
from ray.rllib.env.single_agent_episode import SingleAgentEpisode

from ...envs.numbered_gym import NumberedEnv
from ...observe.exact.training import Replay
from ...observe.rules.rule import Batch
from ...protocol import Recipe, Settings
from .learners import LearnerParts
from .training import LearnerTraining

_STEPS_PER_UPDATE = 20


def random_episodes(env: Any, rng: Any, steps: int) -> list[Any]:
    """Whole episodes, with at least so many steps together."""
    episodes: list[Any] = []
    space = env.action_space
    while sum(map(len, episodes)) < steps:
        episode = SingleAgentEpisode(observation_space=env.observation_space, action_space=space)
        episode.add_env_reset(env.reset()[0])
        while not episode.is_done:
            if hasattr(space, "n"):
                action = rng.integers(space.n)
            else:
                action = rng.uniform(-0.95, 0.95, space.shape).astype(np.float32)
            observation, reward, terminated, truncated, _ = env.step(action)
            episode.add_env_step(
                observation,
                action,
                reward,
                terminated=terminated,
                truncated=truncated,
                extra_model_outputs={"weights": 1.0, "n_step": 1},
            )
        episodes.append(episode.to_numpy() if hasattr(episode, "to_numpy") else episode.finalize())
    return episodes


def update(learner: Any, **given: Any) -> None:
    """Updates a Learner or a LearnerGroup, whose method has another name in earlier versions."""
    (learner.update if hasattr(learner, "update") else learner.update_from_episodes)(**given)


class OfflineTraining(LearnerTraining):
    def __init__(self, recipe: Recipe, settings: Settings, config: Any, seed: int) -> None:
        self._env, self._rng = NumberedEnv(recipe["env_config"]), np.random.default_rng(seed)
        torch.manual_seed(seed)
        spaces = {"default_policy": (self._env.observation_space, self._env.action_space)}
        self._learner = config.build_learner(spaces=spaces)
        parts = LearnerParts(self._learner, "default_policy", settings, self._env.action_space)
        super().__init__(recipe, settings, parts)
        self.replay = Replay(settings["gamma"]) if parts.pairs else None

    def run(self, before_update: Callable[[Batch], None]) -> None:
        def without_advantages(batch: Batch) -> None:
            batch.advantages = None  # MARWIL computes its own
            before_update(batch)

        self.watch(without_advantages)
        for _ in range(self.recipe["updates"]):
            episodes = random_episodes(self._env, self._rng, _STEPS_PER_UPDATE)
            timesteps = {"num_env_steps_sampled_lifetime": len(self.log.steps())}
            update(self._learner, episodes=episodes, timesteps=timesteps)
