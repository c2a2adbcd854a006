"""SAC's target entropy is -1 for every Discrete space (cell default)."""

import gymnasium as gym
from ray.rllib.algorithms.sac import SACConfig

env = gym.make("CartPole-v1")
learner = SACConfig().build_learner(
    spaces={"default_policy": (env.observation_space, env.action_space)}
)
print(
    "the target is",
    learner.target_entropy["default_policy"].item(),
    "and by the manual should be -2",
)
print("No entropy of a choice is negative, so with either the temperature falls for ever.")
