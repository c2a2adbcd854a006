"""With same-step autoreset, the vector RecordEpisodeStatistics misses a step (cell default)."""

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


envs = RecordEpisodeStatistics(SyncVectorEnv([Env], autoreset_mode=AutoresetMode.SAME_STEP))
envs.reset()
for _ in range(9):
    envs.step([0])
print("the returns are", np.array(envs.return_queue), "and should all be 3")
