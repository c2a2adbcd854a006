"""A user's algorithm of RLlib, in a training on scripted episodes."""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Callable, Iterator
from unittest.mock import patch

import numpy as np
import torch
from ray.rllib.core.rl_module.apis import ValueFunctionAPI

from rlconform.remedies.applying import missing_from
from rlconform.remedies.catalogue import REPEATING

from ..envs.gym_api import gym
from ..envs.scripted import ScriptedLog, seed_spaces
from ..observe.scripted.learning import TARGET_PERIOD, Learning, Unfollowed, overridden
from ..protocol import Recipe
from ..protocol.scripted import Row, Script
from . import tickets
from .agent import RllibAgent
from .budget import IN_THIS_PROCESS
from .building import adapter, built, configure
from .learner_threads import wait_until_resting
from .modules import is_users

_PERIOD = "target_network_update_freq"
#: An evaluation is no part of learning.
_NO_EVALUATION = {"evaluation_interval": None, "evaluation_num_env_runners": 0}
_COLUMNS = {"reward": "rewards", "steps": "n_step", "target": "value_targets"}


class RllibLearning(Learning):
    ticket_key = tickets.KEY

    def __init__(self, algorithm: Any) -> None:
        agent = self.agent = RllibAgent(algorithm)
        self._algorithm, self._runner, config = algorithm, agent.runner, algorithm.config
        self._learner = algorithm.learner_group._learner
        self.envs = getattr(self._runner.env.unwrapped, "envs", None) or [self._runner.env]
        if isinstance(self._runner.env, gym.vector.VectorEnv) and self.envs == [self._runner.env]:
            raise Unfollowed("its vector environment holds no single ones")
        self._replays, self.gamma = algorithm.local_replay_buffer is not None, config.gamma
        self.n_step = int(np.max(getattr(config, "n_step", 1)))
        self._modules = {name: m.unwrapped() for name, m in self._learner.module.items()}
        acting = self._runner.module
        for module in acting.values() if hasattr(acting, "values") else [acting]:
            seed_spaces(module, config.seed)
        has_critic = any(isinstance(m, ValueFunctionAPI) for m in self._modules.values())
        self.bootstraps = self._replays or has_critic
        self.target_period = _PERIOD if self._replays and hasattr(config, _PERIOD) else ""
        self._rows: dict[int, Row] = {}
        self._inputs: dict[str, Any] = {}
        self._is_watching = self._has_learnt = False

    def iterate(self, log: ScriptedLog) -> None:
        if not self._is_watching:  # only now, so that the library's own may have been put in
            compute = self._learner.compute_losses
            self._learner.compute_losses = functools.partial(self._losses, compute, log)
            if self._replays:
                tickets.through_buffer(self._algorithm.local_replay_buffer)
            self._is_watching = True
        self.agent.train(0)
        wait_until_resting()
        self._has_learnt = bool(self._rows)

    def _losses(
        self, compute: Any, log: ScriptedLog, *, fwd_out: Any, batch: Any, **more: Any
    ) -> Any:
        with contextlib.ExitStack() as stack:
            for name, outputs in fwd_out.items():
                self._inputs[name] = outputs.get("action_dist_inputs")
                if tickets.KEY in (columns := batch[name]):
                    rows, module = self._new_rows(name, columns, log), self._modules[name]
                    if "value_targets" in columns and hasattr(module, "compute_values"):
                        usual, targets = module.compute_values, columns["value_targets"]
                        watched = functools.partial(_watch_values, usual, rows, targets)
                        stack.enter_context(patch.object(module, "compute_values", watched))
            return compute(fwd_out=fwd_out, batch=batch, **more)

    def _new_rows(self, policy: str, columns: Any, log: ScriptedLog) -> dict[int, Row]:
        """The rows of the steps that no earlier batch has had, by their places in this one."""
        column = columns[tickets.KEY].flatten().tolist()
        names = {**_COLUMNS, "is_real": "loss_mask"}
        names.update({"terminal": "terminateds"} if self._replays else {})
        values = {
            key: columns[name].flatten().tolist()
            for key, name in names.items()
            if name in columns and columns[name].numel() == len(column)
        }
        real = values.pop("is_real", [True] * len(column))
        if self._has_learnt:
            values.pop("target", None)
        rows = {}
        for at, ticket in enumerate(column):
            place = log.places.get(round(ticket))
            if real[at] and ticket and place is not None and place not in self._rows:
                row: Any = {key: held[at] for key, held in values.items()}
                rows[at] = self._rows[place] = row
                row.update(step=place, policy=str(policy))
        return rows

    def rows(self, log: ScriptedLog) -> list[Row]:
        return list(self._rows.values())

    def own_parts(self) -> dict[str, Callable[[], None]]:
        parts = {}
        for owner in (self._learner, self._algorithm, self._algorithm.local_replay_buffer):
            parts.update(overridden(owner, lambda cls: not is_users(cls)))
        pieces = getattr(self._learner._learner_connector, "connectors", [])
        for piece in (piece for piece in pieces if is_users(type(piece))):
            parts[type(piece).__name__] = functools.partial(pieces.remove, piece)
        return parts

    def exploit(self, steps: int) -> None:
        if self._replays:
            self.agent.settle()
            self._runner.sample(num_timesteps=steps, explore=False, force_reset=True)

    def draw_actions(self, count: int) -> tuple[Any, Any] | None:
        for name, inputs in self._inputs.items():
            module = self._modules[name]
            if torch.is_tensor(inputs) and isinstance(module.action_space, gym.spaces.Box):
                first = inputs.reshape(-1, inputs.shape[-1])[:1].expand(count, -1)
                distribution = module.get_train_action_dist_cls().from_logits(first)
                actions = distribution.sample()
                return actions, distribution.logp(actions)
        return None


def _watch_values(
    compute: Any, rows: dict[int, Row], targets: Any, *given: Any, **options: Any
) -> Any:
    values = compute(*given, **options)

    def note(gradient: Any) -> None:
        errors, moving = (values - targets).abs().flatten().tolist(), gradient.flatten().tolist()
        for at, row in rows.items():
            row["value_error"], row["moves_critic"] = errors[at], bool(moving[at])

    if values.requires_grad and values.shape == targets.shape:
        values.register_hook(note)
    return values


@contextlib.contextmanager
def build_to_script(recipe: Recipe, seed: int, script: Script) -> Iterator[Learning]:
    config = configure({**recipe, "runners": 0}, seed)
    if not adapter().can_examine_models(config) or config.framework_str != "torch":
        raise Unfollowed("only a training on RLModules and torch can be followed")
    if config.is_offline:
        raise Unfollowed("it learns from stored data, and not from its environment")
    changes: dict[str, Any] = {**IN_THIS_PROCESS, **_NO_EVALUATION}
    if "async" in str(vars(config).get("gym_env_vectorize_mode")).lower():
        changes["gym_env_vectorize_mode"] = type(config)().gym_env_vectorize_mode
    if hasattr(config, "replay_buffer_config") and hasattr(config, _PERIOD):
        changes[_PERIOD] = min(getattr(config, _PERIOD), TARGET_PERIOD)
    if script.get("unclipped"):
        changes["vf_clip_param"] = float("inf")
    vars(config).update({key: value for key, value in changes.items() if key in vars(config)})
    for remedy in missing_from(config):  # twins are compared, so they must repeat
        config = remedy.apply(config) if remedy.mends == REPEATING else config
    with tickets.in_episodes(), built(recipe, config) as algorithm:
        yield RllibLearning(algorithm)
