"""Off-policy algorithms crash on a VecFrameStack around a VecNormalize (cell sb3-newest)."""

import gymnasium as gym
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

envs = VecFrameStack(VecNormalize(DummyVecEnv([lambda: gym.make("CartPole-v1")])), 3)
DQN("MlpPolicy", envs).learn(4)
