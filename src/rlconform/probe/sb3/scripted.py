"""A user's model of Stable-Baselines3, in a training on scripted episodes."""

from __future__ import annotations

import contextlib
from typing import Any, Callable, Iterator
from unittest.mock import patch

import numpy as np
import torch
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv
from stable_baselines3.her import HerReplayBuffer

from ..envs.numbered import flat, mapped
from ..envs.scripted import ScriptedLog, is_continuous
from ..observe.scripted.learning import TARGET_PERIOD, Learning, Unfollowed, overridden
from ..protocol import Recipe
from ..protocol.scripted import OWN, TRUNCATED, WIDE, Row, Script
from . import algorithms, networks
from .agent import Sb3Agent
from .building import Built, built
from .iterations import iterate

_SAMPLED_ROWS = 1024
#: The most numbers of observations to draw actions for, at once and in all.
_AT_ONCE, _IN_ALL = 100_000, 4_000_000


class Sb3Learning(Learning):
    def __init__(self, made: Built, script: Script) -> None:
        model = self.model = made.model
        if not isinstance(model, (OnPolicyAlgorithm, OffPolicyAlgorithm)):
            raise Unfollowed("it learns from neither rollouts nor a replay buffer")
        if not isinstance(model.env.unwrapped, DummyVecEnv):
            raise Unfollowed("its VecEnv holds no environments of Gymnasium")
        self.agent, self.envs, self.gamma = Sb3Agent(made), model.env.unwrapped.envs, model.gamma
        self._horizon, self._rows = made.around["n_timesteps"], []  # type: ignore[var-annotated]
        self._replays = isinstance(model, OffPolicyAlgorithm)
        self._buffer = model.replay_buffer if self._replays else model.rollout_buffer
        self.n_step = getattr(self._buffer, "n_steps", 1)
        # A target network that is the trained one would hide every other fault, so it gets a copy.
        # The case on the setup's models reports that fault.
        if self._replays and not networks.separate_targets(model):
            self.target_period = "target_update_interval"
            if period := vars(model).get(self.target_period):
                model.target_update_interval = min(period, TARGET_PERIOD)
            else:
                self.target_period = "policy_delay"
        # Its statistics would carry a twin's change into every later step.
        if (normalizer := model.get_vec_normalize_env()) and script["rewards"] not in (OWN, WIDE):
            normalizer.training = False
        model._last_obs = None  # so that `learn` starts an episode of its own

    def _places(self, log: ScriptedLog) -> Any:
        """Each step's place in the log, by time and copy."""
        copies = range(len(self.envs))
        return np.array([[n for n, s in enumerate(log.steps) if s["copy"] == c] for c in copies]).T

    def iterate(self, log: ScriptedLog) -> None:
        def after_rollout() -> None:
            if self._replays or len(log.steps) != self.model.num_timesteps - self._start:
                return
            buffer, is_first = self._buffer, not self._rows
            places = self._places(log)[-len(buffer.rewards) :]
            for at, place in np.ndenumerate(places):
                row = Row(step=int(place), policy="")
                if log.steps[place]["end"] != TRUNCATED:  # there the bootstrap has been added
                    row["reward"] = float(buffer.rewards[at])
                if is_first:
                    row["target"] = float(buffer.returns[at])
                self._rows.append(row)

        if not log.steps:
            self._start = self.model.num_timesteps
        iterate(self.model, self._horizon, after_rollout)

    def rows(self, log: ScriptedLog) -> list[Row]:
        """While the replay buffer is sampled, each action is replaced by its step's index."""
        buffer, places = self._buffer, self._places(log)
        if not self._replays or buffer.full or buffer.pos != len(places):
            return self._rows
        stored = slice(len(places))
        if isinstance(buffer, HerReplayBuffer):  # it gives most rows another goal and reward
            ends = buffer.dones * (1 - buffer.timeouts)
            columns = [places, buffer.rewards[stored], ends[stored]]
        else:
            actions = buffer.actions.copy()
            buffer.actions[stored] = places[..., None]
            batch, buffer.actions = buffer.sample(_SAMPLED_ROWS), actions
            columns = [batch.actions[:, 0], batch.rewards, batch.dones]
        return [
            Row(step=int(place), policy="", reward=reward, steps=self.n_step, terminal=bool(end))
            for place, reward, end in zip(*(column.flatten().tolist() for column in columns))
        ]

    def own_parts(self) -> dict[str, Callable[[], None]]:
        owners = (self.model, self._buffer)
        found = [overridden(owner, algorithms.is_the_librarys) for owner in owners]
        return {name: put for parts in found for name, put in parts.items()}

    def exploit(self, steps: int) -> None:
        if self._replays:
            self.agent.play(steps)

    def draw_actions(self, count: int) -> tuple[Any, Any] | None:
        policy, model = self.model.policy, self.model
        actor = getattr(policy, "actor", None) if self._replays else policy
        draw = getattr(actor, "action_log_prob", None) if self._replays else policy
        if not (draw and is_continuous(model.action_space)) or hasattr(policy, "lstm_actor"):
            return None
        seen = mapped(lambda part: part[:1], model._last_obs)
        rows = max(min(_AT_ONCE // flat(seen).size, 2000), 1)
        batch = policy.obs_to_tensor(mapped(lambda part: part.repeat(rows, 0), seen))[0]
        policy.set_training_mode(False)
        drawn = []
        for _ in range(max(min(count, _IN_ALL // flat(seen).size) // rows, 1)):
            if model.use_sde:
                actor.reset_noise(rows)  # type: ignore[union-attr]
            drawn.append(draw(batch))
        return torch.cat([one[0] for one in drawn]), torch.cat([one[-1] for one in drawn])


def _in_this_process(env: Any, env_fns: Any, start_method: Any = None) -> None:
    env.__class__ = DummyVecEnv
    DummyVecEnv.__init__(env, env_fns)


@contextlib.contextmanager
def build_to_script(recipe: Recipe, seed: int, script: Script) -> Iterator[Learning]:
    with patch.object(SubprocVecEnv, "__init__", _in_this_process), built(recipe, seed) as made:
        yield Sb3Learning(made, script)
