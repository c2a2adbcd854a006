"""A team's Stable-Baselines3 code, sound and with one fault each. As a script, it saves models."""

import os
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
from sb3_contrib import TRPO
from stable_baselines3 import DDPG, DQN, PPO, SAC, TD3, HerReplayBuffer
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.envs import BitFlippingEnv
from stable_baselines3.common.logger import configure
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack, VecNormalize


class Camera(gym.Env):
    observation_space = gym.spaces.Dict(cam=gym.spaces.Box(0, 1, (12, 12, 3)))
    action_space = gym.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.step(0)[0], {}

    def step(self, action):
        self.steps += 1
        picture = self.np_random.random((12, 12, 3), np.float32)
        return {"cam": picture}, float(action == 1), self.steps > 9, False, {}


class Noisy(gym.RewardWrapper):
    def reward(self, reward):
        return reward + np.random.default_rng().normal()


class Dense(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, features_dim=8)
        self.layer = torch.nn.Linear(12 * 12 * 3, 8)

    def forward(self, observations):
        return self.layer(observations["cam"].flatten(1))


class Detached(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, features_dim=8)
        self.layer = torch.nn.Linear(4, 8)

    def forward(self, observations):
        return self.layer(observations).detach()


class Dropping(Detached):
    def forward(self, observations):
        return torch.nn.functional.dropout(self.layer(observations), 0.1)


class Listed(Detached):
    def __init__(self, space):
        super().__init__(space)
        self.more = [torch.nn.Linear(8, 8)]

    def forward(self, observations):
        return self.more[0](self.layer(observations))


class OneCritic(TD3):
    def _setup_model(self):
        super()._setup_model()
        self.policy.critic_target = self.critic_target = self.critic


class Warmer(ActorCriticPolicy):
    def evaluate_actions(self, obs, actions):
        values, log_chances, entropy = super().evaluate_actions(obs, actions)
        return values, 0.9 * log_chances, entropy


class Forgetful(PPO):
    def train(self):
        self.ent_coef += 0.01
        super().train()

    def _excluded_save_params(self):
        return [*super()._excluded_save_params(), "ent_coef"]


def sound():
    """Its logs are named by absolute paths, and each would be emptied as it is opened."""
    logs = str(Path(__file__).with_name("logs"))
    env = make_vec_env("Pendulum-v1", 2, monitor_dir=logs, vec_env_cls=SubprocVecEnv)
    model = PPO("MlpPolicy", VecFrameStack(env, 2), policy_kwargs={"net_arch": [8]})
    model.set_logger(configure(logs, ["csv"]))
    return model


def noisy():
    return PPO("MlpPolicy", Noisy(gym.make("CartPole-v1")))


def unmonitored():
    return DQN("MlpPolicy", DummyVecEnv([lambda: gym.make("CartPole-v1")]))


def camera():
    return DQN("MultiInputPolicy", Camera())


def own_dense():
    return DQN("MultiInputPolicy", Camera(), policy_kwargs={"features_extractor_class": Dense})


def detached():
    return PPO("MlpPolicy", "CartPole-v1", policy_kwargs={"features_extractor_class": Detached})


def dropping():
    return DQN("MlpPolicy", "CartPole-v1", policy_kwargs={"features_extractor_class": Dropping})


def listed():
    return PPO("MlpPolicy", "CartPole-v1", policy_kwargs={"features_extractor_class": Listed})


def one_critic():
    return OneCritic("MlpPolicy", "Pendulum-v1", policy_kwargs={"net_arch": [8]})


def heads_only():
    model = PPO("MlpPolicy", "CartPole-v1")
    heads = [*model.policy.action_net.parameters(), *model.policy.value_net.parameters()]
    model.policy.optimizer = torch.optim.Adam(heads)
    return model


def line_search():
    return TRPO("MlpPolicy", "CartPole-v1")


def hindsight():
    env = BitFlippingEnv(n_bits=8, max_steps=6)
    return DQN("MultiInputPolicy", env, replay_buffer_class=HerReplayBuffer, train_freq=1)


def warmer():
    return PPO(Warmer, "CartPole-v1")


def forgetful():
    return Forgetful("MlpPolicy", "CartPole-v1")


def normalized():
    return SAC(
        "MlpPolicy", VecNormalize(make_vec_env("Pendulum-v1")), policy_kwargs={"net_arch": [8]}
    )


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    env = VecFrameStack(VecNormalize(make_vec_env("Pendulum-v1", 2)), 2)
    model = PPO("MlpPolicy", env, n_steps=32, learning_rate=lambda left: left / 1000, seed=0)
    model.learn(256, CheckpointCallback(64, "ppo", save_vecnormalize=True)).save("alone/model")
    DDPG("MlpPolicy", "Pendulum-v1", buffer_size=500, policy_kwargs={"net_arch": [8]}).learn(
        110
    ).save("ddpg/m")
    TRPO("MlpPolicy", "CartPole-v1", n_steps=128).learn(128).save("trpo/m")
