"""A reset of one copy clears the vector RecordEpisodeStatistics of all (cell gymnasium-newest)."""

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers.vector import RecordEpisodeStatistics


class Env(gym.Env):
    """Three steps that pay 1, and then the time limit."""

    observation_space, action_space = gym.spaces.Box(-9, 9, (1,)), gym.spaces.Discrete(2)

    def __init__(self, config=None):
        self.metadata = {}

    def reset(self, *, seed=None, options=None):
        self.age = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.age += 1
        return np.full(1, self.age, np.float32), 1.0, False, self.age == 3, {}


envs = RecordEpisodeStatistics(SyncVectorEnv([Env, Env], autoreset_mode=AutoresetMode.DISABLED))
envs.reset()
envs.step([0, 0])
envs.reset(options={"reset_mask": np.array([True, False])})
print("the returns so far are", envs.episode_returns, "and should be [0. 1.]")
