"""The mean return is that of the last iteration, whatever the smoothing (cell default)."""

import itertools

import gymnasium as gym
import numpy as np
from ray.rllib.algorithms.ppo import PPOConfig


class Env(gym.Env):
    """Episodes of one step. The first 128 pay 0, and the later ones 1."""

    observation_space, action_space = gym.spaces.Box(-9, 9, (1,)), gym.spaces.Discrete(2)

    def __init__(self, config=None):
        self.metadata = {}

    def reset(self, *, seed=None, options=None):
        self.age = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.age += 1
        return np.full(1, self.age, np.float32), float(next(COUNT) >= 128), True, False, {}


COUNT = itertools.count()
config = PPOConfig().environment(Env, disable_env_checking=True).env_runners(num_env_runners=0)
config.reporting(metrics_num_episodes_for_smoothing=256)
algorithm = config.training(train_batch_size_per_learner=128, num_epochs=1).build()
algorithm.train()
print(
    "the mean return is",
    algorithm.train()["env_runners"]["episode_return_mean"],
    "and should be 0.5",
)
