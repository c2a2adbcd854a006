"""A last observation and a stack's frames are kept without a copy (cell gymnasium-newest)."""

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv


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


envs = SyncVectorEnv([Env], autoreset_mode=AutoresetMode.SAME_STEP)
envs.reset()
infos = [envs.step([0])[4] for _ in range(3)]
print("the last observation is", infos[-1]["final_obs"][0], "and should be [3.]")

env = gym.wrappers.FrameStackObservation(Env(), 3)
env.reset()
env.step(0)
print("the frames are", env.step(0)[0].ravel(), "and should be [0. 1. 2.]")
