"""Our own trainers in a watched training. They are the control of the update suite."""

from __future__ import annotations

from dataclasses import replace
from types import SimpleNamespace
from typing import Any, Callable

import torch

from ..envs.numbered import Numbered, StepLog
from ..envs.probe_environments import plain_space
from ..observe.exact.training import Replay, Targets, Training
from ..observe.rules import actor_critic, policy_gradient, q_learning
from ..observe.rules.advantages import GAE
from ..observe.rules.distributions import Deterministic, Gaussian, Squashed, from_inputs
from ..observe.rules.rule import Batch, Networks, Outputs, Rule
from ..protocol import Recipe
from ..runtime.devices import torch_name
from .trainers import load

_STEPS = 64


class TrainerTraining(Training):
    """A trainer's settings are the attributes of its class, and the constants of its file."""

    steps_in_turn = True

    def __init__(self, recipe: Recipe, seed: int) -> None:
        env: Any = Numbered(recipe["env_config"])
        env.observation_space = plain_space(env.script.observations)
        env.action_space = plain_space(env.script.actions)
        self._file = load(recipe["algorithm"])
        kind = type("Trainer", (self._file.Trainer,), dict(recipe["config"]))
        self.trainer = kind(env, seed, torch_name(recipe.get("device", "cpu")))
        self.nets, self.optimizers = self.trainer.nets, self.trainer.optimizers
        self.log, self.modules = StepLog(recipe["env_config"]), [self.nets]

    def rate(self, optimizer: str) -> float:
        return self.trainer.learning_rates()[optimizer]

    def to_environment(self, action: Any) -> Any:
        space = self.trainer.env.action_space
        if not hasattr(space, "high"):
            return action
        return space.low + (action.clip(-1, 1) + 1) / 2 * (space.high - space.low)


class OnPolicyTraining(TrainerTraining):
    def __init__(self, recipe: Recipe, seed: int) -> None:
        super().__init__(recipe, seed)
        actor, critic = self.nets["actor"], self.nets["critic"]

        def outputs(observations: Any, state: Any) -> Outputs:
            inputs = actor.body(observations)
            if not actor.discrete:
                inputs = torch.cat([inputs, actor.log_std.expand_as(inputs)], 1)
            return Outputs(inputs, critic(observations)[:, 0])

        self.networks = Networks(outputs, from_inputs(self.trainer.env.action_space))
        self.gae = GAE(gamma=self.trainer.gamma, lam=self.trainer.smoothing)
        self.standardises_rollout = True

    def run(self, before_update: Callable[[Batch], None]) -> None:
        trainer, take_rollout = self.trainer, self.trainer.take_rollout
        latest: list[Batch] = []

        def watched(smoothing: float) -> Any:
            steps, advantages, targets = rollout = take_rollout(smoothing)
            old = self.nets["actor"](steps.observation).log_prob(steps.action)
            columns = {"advantages": advantages, "value_targets": targets, "old_log_prob": old}
            latest[:] = [Batch(steps.observation, steps.action, **columns)]
            if not hasattr(self._file, "MINIBATCHES"):
                before_update(latest[0])
            return rollout

        def shuffled(count: int) -> Any:  # PPO begins each epoch so
            before_update(latest[0])
            return torch.randperm(count)

        if hasattr(self._file, "MINIBATCHES"):
            self._file.MINIBATCHES, trainer.rng = 1, SimpleNamespace(permutation=shuffled)
        trainer.take_rollout = watched
        trainer.train(_STEPS)

    def rule(self) -> Rule:
        if hasattr(self._file, "CLIP"):
            return policy_gradient.PPO(value_weight=1, clip=self._file.CLIP)
        return policy_gradient.A2C(value_weight=1, entropy_weight=self._file.ENTROPY_BONUS)


class OffPolicyTraining(TrainerTraining):
    def __init__(self, recipe: Recipe, seed: int) -> None:
        super().__init__(recipe, seed)
        nets, delay = self.nets, getattr(self._file, "ACTOR_EVERY", 1)
        pairs = [(nets[name], nets[f"slow_{name}"]) for name in nets if f"slow_{name}" in nets]
        self.targets = Targets(pairs, self.trainer.follow_rate, delay, "updates")
        self.replay = Replay(self.trainer.gamma)
        self.delays, self.networks = {"actor": delay}, self._networks()
        self.networks.parts = {name: list(nets[name].parameters()) for name in self.optimizers}

    def run(self, before_update: Callable[[Batch], None]) -> None:
        stack = self.trainer.stack

        def watched(steps: Any) -> Any:
            rows = stack(steps)
            discounts = torch.full_like(rows.reward, self.trainer.gamma)
            before_update(replace(Batch(*rows[:5]), discounts=discounts))
            return rows

        self.trainer.stack = watched
        self.trainer.train(_STEPS * 2 // 3)

    def _networks(self) -> Networks:
        nets = self.nets
        if "actor" not in nets:
            return q_learning.q_networks(
                streams=lambda seen: (nets["critic"](seen), None),
                target_streams=lambda seen: (nets["slow_critic"](seen), None),
            )
        critics: dict[str, Any] = {
            "critics": lambda *given: nets["critic"](*given).T,
            "target_critics": lambda *given: nets["slow_critic"](*given).T,
        }
        if "slow_actor" in nets:
            return Networks(
                lambda seen, state: Outputs(nets["actor"](seen).tanh()),
                lambda actions, masks: Deterministic(actions),
                lambda seen, state: Outputs(nets["slow_actor"](seen).tanh()),
                **critics,
            )

        def squashed(inputs: Any, masks: Any) -> Squashed:
            mean, log_std = inputs.chunk(2, 1)
            return Squashed(Gaussian(mean, log_std.clamp(-5, 1)), 1e-6)

        return Networks(lambda seen, state: Outputs(nets["actor"](seen)), squashed, **critics)

    def rule(self) -> Rule:
        if "actor" not in self.nets:
            return q_learning.DQN()
        if "slow_actor" not in self.nets:
            return actor_critic.SAC(loss_factor=0.5, temperature=self.trainer.temperature)
        if hasattr(self._file, "ACTOR_EVERY"):
            return actor_critic.TD3(loss_factor=0.5, noise=0.2, noise_limit=0.5)
        return actor_critic.TD3()


def training_of(recipe: Recipe, seed: int) -> Training:
    is_on_policy = hasattr(load(recipe["algorithm"]).Trainer, "take_rollout")
    return (OnPolicyTraining if is_on_policy else OffPolicyTraining)(recipe, seed)
