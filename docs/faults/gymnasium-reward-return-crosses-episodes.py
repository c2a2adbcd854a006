"""NormalizeReward's discounted return belongs to no one episode (cell gymnasium-newest)."""

import gymnasium as gym
import numpy as np


class Env(gym.Env):
    """Three steps that pay 1, and then the end."""

    observation_space, action_space = gym.spaces.Box(-9, 9, (1,)), gym.spaces.Discrete(2)

    def __init__(self, config=None):
        self.metadata = {}

    def reset(self, *, seed=None, options=None):
        self.age = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.age += 1
        return np.full(1, self.age, np.float32), 1.0, self.age == 3, False, {}


env, returns = gym.wrappers.NormalizeReward(Env(), gamma=1.0), []
for _ in range(2):
    env.reset()
    for _ in range(3):
        env.step(0)
        returns.append(env.discounted_reward.item())
print("the returns are", returns, "and should be 1, 2, 3 in each episode")
