"""Under VecNormalize, replay gets a last observation that was clipped (cell sb3-newest)."""

import gymnasium as gym
import numpy as np
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize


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


model = DQN("MlpPolicy", VecNormalize(DummyVecEnv([Env]), clip_obs=1.0), train_freq=3).learn(3)
print("the last observation is", model.replay_buffer.next_observations[2, 0], "and should be [3.]")
