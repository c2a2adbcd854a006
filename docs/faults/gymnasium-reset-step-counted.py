"""The vector NormalizeReward counts the step that only resets (cell default)."""

import gymnasium as gym
import numpy as np
from gymnasium.vector import SyncVectorEnv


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


envs = gym.wrappers.vector.NormalizeReward(SyncVectorEnv([Env]))
envs.reset()
for _ in range(4):
    envs.step([0])
print(f"it has counted {envs.return_rms.count:.0f} returns, of 3 steps")
