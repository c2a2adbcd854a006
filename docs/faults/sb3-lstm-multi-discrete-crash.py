"""RecurrentPPO crashes on a MultiDiscrete observation (cell sb3-newest)."""

import gymnasium as gym
from sb3_contrib import RecurrentPPO


class Env(gym.Env):
    observation_space = gym.spaces.MultiDiscrete([3, 4])
    action_space = gym.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 1.0, False, False, {}


RecurrentPPO("MlpLstmPolicy", Env())
