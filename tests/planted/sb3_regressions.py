"""Regressions in Stable-Baselines3's own `load` and updates. Each function makes a model."""

import dataclasses

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO, SAC


def _loading(base, env, spoil, **settings):
    class Spoilt(base):
        @classmethod
        def load(cls, *arguments, **keywords):
            model = super().load(*arguments, **keywords)
            spoil(model)
            return model

    return lambda: Spoilt("MlpPolicy", env, policy_kwargs={"net_arch": [16]}, **settings)


def _default_rate(model):
    model.learning_rate = 3e-4
    model._setup_lr_schedule()


def _another_head(model):
    head = torch.nn.Linear(16, 1)
    head.load_state_dict(model.policy.value_net.state_dict())
    model.policy.value_net = head


def _freeze(model):
    model.log_ent_coef = model.log_ent_coef.detach().clone().requires_grad_()


def _falling(left):
    return 0.01 * left


sound = _loading(PPO, "CartPole-v1", lambda model: None, learning_rate=_falling)
drops_rate = _loading(PPO, "CartPole-v1", _default_rate, learning_rate=0.01)
drops_schedule = _loading(PPO, "CartPole-v1", _default_rate, learning_rate=_falling)
drops_gamma = _loading(PPO, "CartPole-v1", lambda model: vars(model).update(gamma=0.99), gamma=0.9)
drops_epochs = _loading(PPO, "CartPole-v1", lambda model: vars(model).update(n_epochs=3))
detaches_head = _loading(PPO, "CartPole-v1", _another_head)
freezes_temperature = _loading(SAC, "Pendulum-v1", _freeze)


class Centred(gym.ObservationWrapper):
    """A normaliser written by hand."""

    running_mean, running_var = np.zeros(4), np.ones(4)

    def observation(self, observation):
        self.running_mean = 0.9 * self.running_mean + 0.1 * observation
        self.running_var = 0.9 * self.running_var + 0.1 * observation**2
        return np.float32(observation - self.running_mean)


def _wrapped(wrapper):
    return lambda: PPO(
        "MlpPolicy", wrapper(gym.make("CartPole-v1")), policy_kwargs={"net_arch": [16]}
    )


normalised_observations = _wrapped(gym.wrappers.NormalizeObservation)
normalised_rewards = _wrapped(gym.wrappers.NormalizeReward)
normalised_by_hand = _wrapped(Centred)
stacked_frames = _wrapped(lambda env: gym.wrappers.FrameStackObservation(env, 2))


@dataclasses.dataclass(slots=True)
class Bonus:
    scale: float = 0.5


class WithABonus(PPO):
    def _setup_model(self):
        super()._setup_model()
        self.bonus = Bonus()

    def train(self):
        self.bonus.scale *= 0.9
        super().train()


def state_in_slots():
    return WithABonus("MlpPolicy", "CartPole-v1", policy_kwargs={"net_arch": [16]})
