"""MaskablePPO with SubprocVecEnv crashes on an environment with an open file (cell sb3-2023)."""

import tempfile

import gymnasium as gym
import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import SubprocVecEnv


class Env(gym.Wrapper):
    def __init__(self):
        super().__init__(gym.make("CartPole-v1"))
        self.log = tempfile.TemporaryFile()  # noqa: SIM115

    def action_masks(self):
        return np.ones(2, bool)


if __name__ == "__main__":
    MaskablePPO("MlpPolicy", SubprocVecEnv([Env]), n_steps=64).learn(64)
    print("it trains")
