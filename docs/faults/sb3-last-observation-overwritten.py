"""A VecEnv keeps an episode's last observation without a copy (cell sb3-newest)."""

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv


class Env(gym.Env):
    """It counts its three steps in one array, which it reuses."""

    observation_space, action_space = gym.spaces.Box(0, 9, (1,)), gym.spaces.Discrete(2)

    def __init__(self, config=None):
        self.metadata, self.count = {}, np.zeros(1, np.float32)

    def reset(self, *, seed=None, options=None):
        self.count[0] = 0
        return self.count, {}

    def step(self, action):
        self.count += 1
        return self.count, 1.0, False, bool(self.count[0] == 3), {}


envs = DummyVecEnv([Env])
envs.reset()
infos = [envs.step([0])[3][0] for _ in range(3)]
print("the last observation is", infos[-1]["terminal_observation"], "and should be [3.]")
