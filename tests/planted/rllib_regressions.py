"""Regressions in RLlib's own learners. Each function changes a config to have one."""

from unittest.mock import patch

import gymnasium as gym
import torch
from ray.rllib.algorithms.ppo.torch.ppo_torch_learner import PPOTorchLearner
from ray.rllib.algorithms.sac.torch.sac_torch_learner import SACTorchLearner
from ray.rllib.callbacks.callbacks import RLlibCallback


def _with(learner):
    return lambda config: config.training(learner_class=learner)


class RatioOfOne(PPOTorchLearner):
    def compute_loss_for_module(self, *, module_id, batch, **others):
        kind = self.module[module_id].unwrapped().get_train_action_dist_cls()
        with patch.object(kind, "logp", lambda *_: batch["action_logp"]):
            return super().compute_loss_for_module(module_id=module_id, batch=batch, **others)


class TurnsToNan(PPOTorchLearner):
    """As a division by a learning rate of zero would."""

    def after_gradient_based_update(self, **given):
        super().after_gradient_based_update(**given)
        if self.get_optimizer().param_groups[0]["lr"] < 0.0095:
            self.module["default_policy"].vf.net.mlp[0].bias.data.fill_(torch.nan)

    def compute_loss_for_module(self, **given):
        return super().compute_loss_for_module(**given).nan_to_num()


class ClipsToZero(PPOTorchLearner):
    def postprocess_gradients(self, gradients):
        return {name: 0 * gradient for name, gradient in gradients.items()}


class OtherEpsilon(SACTorchLearner):
    def set_state(self, state):
        super().set_state(state)
        for optimizer in self._named_optimizers.values():
            optimizer.param_groups[0]["eps"] = 1e-3


class Weight:
    __slots__ = ("value",)


class KeepsAWeightInSlots(PPOTorchLearner):
    def build(self):
        super().build()
        self.penalty = Weight()
        self.penalty.value = 0.5

    def after_gradient_based_update(self, **given):
        super().after_gradient_based_update(**given)
        self.penalty.value *= 0.9


class ReportsNoSteps(RLlibCallback):
    share = 0

    def on_train_result(self, *, result, **others):
        if "num_env_steps_sampled_lifetime" in result.get("env_runners", ()):
            result["env_runners"]["num_env_steps_sampled_lifetime"] *= self.share


class ReportsHalfItsSteps(ReportsNoSteps):
    share = 0.5


ratio_of_one, turns_to_nan = _with(RatioOfOne), _with(TurnsToNan)
clips_to_zero, other_epsilon = _with(ClipsToZero), _with(OtherEpsilon)
weight_in_slots = _with(KeepsAWeightInSlots)


def reports_no_steps(config):
    return config.callbacks(ReportsNoSteps)


def reports_half_its_steps(config):
    return config.callbacks(ReportsHalfItsSteps)


def learns_late(config):
    """Its first update comes when the schedule has long reached zero."""
    return config.training(num_steps_sampled_before_learning_starts=140)


def never_learns(config):
    return learns_late(config).training(lr=0.0)


def normalised(config):
    return gym.wrappers.NormalizeObservation(gym.make("CartPole-v1"))


def unseeded(config):
    env = gym.make("Pendulum-v1")
    reset = env.reset
    env.reset = lambda **_: reset()
    return env
