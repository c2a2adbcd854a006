"""A float image in a Dict is flattened by default (cell sb3-newest)."""

import gymnasium as gym
import numpy as np
from stable_baselines3 import PPO


class Env(gym.Env):
    observation_space = gym.spaces.Dict(cam=gym.spaces.Box(0, 1, (3, 84, 84), np.float32))
    action_space = gym.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 1.0, False, False, {}


for settings in ({}, {"normalize_images": False}):
    extractor = PPO("MultiInputPolicy", Env(), policy_kwargs=settings).policy.features_extractor
    print(settings, "gives", type(extractor.extractors["cam"]).__name__)
