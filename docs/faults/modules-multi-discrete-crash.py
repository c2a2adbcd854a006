"""PPO's RLModule crashes on MultiDiscrete actions (cell ray26)."""

import gymnasium as gym
import numpy as np
from ray.rllib.algorithms.ppo import PPOConfig


class Env(gym.Env):
    """Three steps, with an action of two parts."""

    observation_space, action_space = gym.spaces.Box(-9, 9, (1,)), gym.spaces.MultiDiscrete([3, 2])

    def __init__(self, config=None):
        self.metadata = {}

    def reset(self, *, seed=None, options=None):
        self.age = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.age += 1
        return np.full(1, self.age, np.float32), 1.0, self.age == 3, False, {}


PPOConfig().environment(Env).rollouts(num_rollout_workers=0).framework("torch").build()
