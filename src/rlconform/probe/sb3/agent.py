"""A model of Stable-Baselines3 as an agent."""

from __future__ import annotations

import copy
import functools
import io
from pathlib import Path
from typing import Any, Mapping

import numpy as np
from stable_baselines3.common.logger import Logger
from stable_baselines3.her import HerReplayBuffer

from ..protocol.checkpoints import COEFFICIENTS, REPLAY, Saved, Subject
from ..runtime.agent import Accessor, Agent
from . import checkpoints, networks
from .building import Built
from .iterations import iterate
from .logs import LoggedValues

_FIGURES = {
    "mean return": "rollout/ep_rew_mean",
    "mean length": "rollout/ep_len_mean",
    "episodes": "time/episodes",
}
#: The episode in progress, which ends with its process, and the time of day.
_TRANSIENT = {
    *("_last_obs", "_last_original_obs", "_last_episode_starts", "_last_lstm_states"),
    *("old_obs", "old_reward", "returns", "rollout_buffer", "start_time", "class_attributes"),
}
_SCHEDULES = ("lr_schedule", "clip_range", "clip_range_vf", "exploration_schedule")


def _sample_schedule(schedule: Any) -> Any:
    """A schedule is a function of the part of the training that is left."""
    return np.array([schedule(left) for left in (1.0, 0.75, 0.5, 0.25, 0.0)], float)


class Sb3Agent(Agent):
    def __init__(self, made: Built) -> None:
        self.name = f"SB3_{type(made.model).__name__}"
        self._run_settings, self._changed, self._results = made.around, made.changed, LoggedValues()
        self._buffer = "replay_buffer" if hasattr(made.model, "replay_buffer") else "rollout_buffer"
        self._records_rollouts = False
        self._rollout: Any = None
        self._use(made.model)

    def _use(self, model: Any) -> None:
        self.model = model
        model.set_logger(Logger(None, [self._results]))

    def train(self, steps: int) -> int:
        def record() -> None:  # the next rollout empties the buffer
            if self._records_rollouts:
                self._rollout = copy.deepcopy(self.model.rollout_buffer)

        iterate(self.model, self._run_settings["n_timesteps"], record, steps)
        return self.model.num_timesteps

    def act(self, observation: Any) -> Any:
        return networks.best_action(self.model, observation)

    def value(self, observations: Any, policy: int) -> tuple[Any, Any]:
        return networks.state_values(self.model, observations)

    def figures(self) -> dict[str, float]:
        logged = self._results.latest
        figures = {name: float(logged[key]) for name, key in _FIGURES.items() if key in logged}
        return {**figures, "steps": self.model.num_timesteps}

    def weights(self) -> dict[str, Any]:
        return networks.weights(self.model)

    def is_target(self, name: str) -> bool:
        return networks.is_target(name)

    def save(self, folder: Path) -> None:
        checkpoints.save(self.model, self._run_settings, folder)

    def restore(self, folder: Path) -> None:
        self._use(checkpoints.restore(folder, self.model.env, self.model.device))

    def restore_with_experience(self, folder: Path, batch: bytes) -> None:
        self.restore(folder)
        self.model.load_replay_buffer(io.BytesIO(batch))

    def load_user_checkpoint(self, subject: Subject, folder: Path) -> Saved:
        model, facts = checkpoints.load_user_checkpoint(self.model, subject, self._changed)
        self._use(model)
        return facts

    def state_roots(self) -> Mapping[str, Any]:
        model = self.model
        parts = {"policy": model.policy, "envs": getattr(model.env.unwrapped, "envs", None)}
        parts["VecNormalize"] = model.get_vec_normalize_env()
        parts.update({REPLAY: getattr(model, "replay_buffer", None), "model": model})
        parts["schedules"] = {
            name: Accessor(COEFFICIENTS, functools.partial(_sample_schedule, schedule))
            for name in _SCHEDULES
            if callable(schedule := getattr(model, name, None))
        }
        return {name: part for name, part in parts.items() if part is not None}

    def skip(self, owner: Any, name: str, value: Any) -> bool:
        return name in _TRANSIENT or isinstance(value, Logger)

    def record_batches(self) -> None:
        self._records_rollouts = self._buffer == "rollout_buffer"

    def fixed_batch(self) -> Any:
        return self._rollout or self.model.replay_buffer

    def update(self, batch: Any) -> None:
        model, name = self.model, self._buffer
        kept = getattr(model, name)
        if isinstance(batch, HerReplayBuffer) and batch.env is None:  # a pickle leaves it out
            batch.set_env(model.env)
        setattr(model, name, batch)
        try:
            # TD3 trains its actor in every second step.
            model.train(*(() if name == "rollout_buffer" else (2, model.batch_size)))
        finally:
            setattr(model, name, kept)

    def play(self, steps: int) -> list[tuple[Any, Any]]:
        """Each observation comes with whether it has yet to be normalized."""
        env, normalizer, seen = self.model.env, self.model.get_vec_normalize_env(), []
        if normalizer:
            normalizer.training = False
        observation, is_raw = env.reset(), env is normalizer
        for _ in range(steps):
            action = self.act(observation)
            seen.append(((env.get_original_obs() if is_raw else observation, is_raw), action))
            observation = env.step(action)[0]
        return seen
