"""With several environments, action noise starts anew in each rollout (cell sb3-2023)."""

import gymnasium as gym
import numpy as np
from stable_baselines3 import TD3
from stable_baselines3.common.noise import ActionNoise
from stable_baselines3.common.vec_env import DummyVecEnv


class Counting(ActionNoise):
    age = 0

    def __call__(self):
        self.age += 1
        AGES.append(self.age)
        return np.zeros(1)


AGES, envs = [], DummyVecEnv([lambda: gym.make("Pendulum-v1")] * 2)
TD3("MlpPolicy", envs, action_noise=Counting(), train_freq=1).learn(8)
print("the first copy's noise has the ages", AGES[::2], "and should have 1, 2, 3, 4")
