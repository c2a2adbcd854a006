"""SubprocVecEnv and rewards of type int cut the bootstrap to a whole number (cell sb3-newest)."""

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import SubprocVecEnv


class Env(gym.Env):
    """One step with a reward of 1, and then the time limit. With gamma 0.4 its value is 1.67."""

    observation_space = gym.spaces.Box(0, 1, (1,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, reward):
        self.reward = reward

    def reset(self, *, seed=None, options=None):
        return np.ones(1, np.float32), {}

    def step(self, action):
        return np.ones(1, np.float32), self.reward, False, True, {}


if __name__ == "__main__":
    for reward in (1.0, 1):
        env = SubprocVecEnv([lambda reward=reward: Env(reward)])
        model = PPO("MlpPolicy", env, gamma=0.4, n_steps=64, learning_rate=0.003, seed=7).learn(
            1024
        )
        print(
            f"reward {reward!r}: value {model.policy.predict_values(torch.ones(1, 1)).item():.2f}"
        )
        env.close()
