"""Setups of Stable-Baselines3 with changed updates, buffers and wrappers. Some are at fault."""

import gymnasium as gym
import numpy as np
import torch
from sb3_contrib import QRDQN, TQC, TRPO, MaskablePPO, RecurrentPPO
from sb3_contrib.common.envs import InvalidActionEnvDiscrete
from stable_baselines3 import A2C, DQN, PPO, SAC, TD3
from stable_baselines3.common.buffers import ReplayBuffer, RolloutBuffer
from stable_baselines3.common.distributions import (
    DiagGaussianDistribution,
    SquashedDiagGaussianDistribution,
)
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecEnvWrapper, VecNormalize


def small():
    """A new dict each time, since SAC writes into the one that it gets."""
    return {"policy_kwargs": {"net_arch": [32]}}


class DoubleDQN(DQN):
    mistake = ""

    def train(self, gradient_steps, batch_size=100):
        for _ in range(gradient_steps):
            rows = self.replay_buffer.sample(batch_size)
            best = self.q_net(rows.next_observations).argmax(1, keepdim=True)
            judge = self.q_net if self.mistake == "undetached" else self.q_net_target
            following = judge(rows.next_observations).gather(1, best)
            following = following if self.mistake == "undetached" else following.detach()
            goes_on = 1 if self.mistake == "unmasked" else 1 - rows.dones
            target = rows.rewards + self.gamma * goes_on * following
            target = -target if self.mistake == "negated" else target
            value = self.q_net(rows.observations).gather(1, rows.actions.long())
            value = value.flatten() if self.mistake == "broadcast" else value
            if self.mistake != "uncleared":
                self.policy.optimizer.zero_grad()
            (value - target).pow(2).mean().backward()
            self.policy.optimizer.step()
        self._n_updates += gradient_steps


def _double(mistake):
    def make():
        model = DoubleDQN("MlpPolicy", "CartPole-v1", **small())
        model.mistake = mistake
        return model

    return make


double = _double("")
undetached, unmasked, negated = _double("undetached"), _double("unmasked"), _double("negated")
broadcast, uncleared = _double("broadcast"), _double("uncleared")


class OwnExploration(DQN):
    def _on_step(self):
        self.exploration_rate = 0.1


def frozen_target():
    return OwnExploration("MlpPolicy", "CartPole-v1", **small())


class Changing(VecEnvWrapper):
    def __init__(self, env, change):
        super().__init__(make_vec_env(env, 2))
        self.change, self.held = change, np.zeros(2, np.float32)

    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        observations, rewards, dones, infos = self.venv.step_wait()
        if self.change == "late":
            rewards, self.held = self.held, rewards
        if self.change == "last_dropped":
            rewards = rewards * ~dones
        if self.change == "bonus":
            rewards = rewards + 0.1 * np.abs(observations[:, 0])
        for info, observation in zip(infos, observations, strict=True):
            if self.change == "no_time_limit":
                info.pop("TimeLimit.truncated", None)
            if self.change == "reset_observation" and "terminal_observation" in info:
                info["terminal_observation"] = observation
        return observations, rewards, dones, infos


def _changing(change, cls=PPO):
    return lambda: cls("MlpPolicy", Changing("CartPole-v1", change), **small())


late, last_dropped, bonus = _changing("late"), _changing("last_dropped", DQN), _changing("bonus")
no_time_limit = _changing("no_time_limit")
reset_observation = _changing("reset_observation", DQN)


class OneLongEpisode(RolloutBuffer):
    def compute_returns_and_advantage(self, last_values, dones):
        self.episode_starts[:] = 0
        super().compute_returns_and_advantage(last_values, dones)


def crossing():
    return A2C("MlpPolicy", "CartPole-v1", rollout_buffer_class=OneLongEpisode, **small())


class EveryEndIsFinal(ReplayBuffer):
    def add(self, obs, next_obs, action, reward, done, infos):
        super().add(obs, next_obs, action, reward, done, [{} for _ in infos])


def ends_stored():
    return TD3("MlpPolicy", "Pendulum-v1", replay_buffer_class=EveryEndIsFinal, **small())


class Uncorrected(SquashedDiagGaussianDistribution):
    def log_prob(self, actions, gaussian_actions=None):
        return DiagGaussianDistribution.log_prob(self, gaussian_actions)


class NoGradient(SquashedDiagGaussianDistribution):
    def sample(self):
        self.gaussian_actions = self.distribution.sample()
        return torch.tanh(self.gaussian_actions)


def _soft(distribution):
    def make():
        model = SAC("MlpPolicy", "Pendulum-v1", **small())
        model.actor.action_dist = distribution(1)
        return model

    return make


uncorrected, cut_off = _soft(Uncorrected), _soft(NoGradient)


class Done(gym.Wrapper):
    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated or truncated, truncated, info


class Skipping(gym.Wrapper):
    """Repeats each action, and scales the sum of its rewards."""

    def step(self, action):
        total = 0
        for _ in range(3):
            observation, reward, terminated, truncated, info = self.env.step(action)
            total += 0.1 * reward
            if terminated or truncated:
                break
        return observation, total, terminated, truncated, info


class Finishing(gym.Wrapper):
    def step(self, action):
        self.age += 1
        observation, reward, _, _, info = self.env.step(action)
        return observation, reward, self.age == 30, False, info

    def reset(self, **options):
        self.age = 0
        return self.env.reset(**options)


def done():
    return PPO("MlpPolicy", Done(gym.make("CartPole-v1")), **small())


def skipping():
    return PPO("MlpPolicy", Skipping(gym.make("CartPole-v1")), **small())


def finishing():
    return PPO("MlpPolicy", Finishing(gym.make("Pendulum-v1")), **small())


def a2c():
    return A2C("MlpPolicy", "CartPole-v1")


def in_processes():
    env = VecNormalize(make_vec_env("Pendulum-v1", 2, vec_env_cls=SubprocVecEnv))
    return PPO("MlpPolicy", env, use_sde=True)


def n_step():
    return SAC("MlpPolicy", "Pendulum-v1", n_steps=3, **small())


def td3():
    return TD3("MlpPolicy", "Pendulum-v1", **small())


def tqc():
    return TQC("MlpPolicy", "Pendulum-v1")


def trpo():
    return TRPO("MlpPolicy", "CartPole-v1")


def qrdqn():
    return QRDQN("MlpPolicy", "CartPole-v1", train_freq=128, gradient_steps=16)


def recurrent():
    return RecurrentPPO("MlpLstmPolicy", "CartPole-v1", policy_kwargs={"lstm_hidden_size": 16})


def masked():
    return MaskablePPO("MlpPolicy", InvalidActionEnvDiscrete(dim=8, n_invalid_actions=3))
