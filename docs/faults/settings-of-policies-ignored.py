"""DQN on RLModules ignores noisy, sigma0 and adam_epsilon (cell default)."""

import gymnasium as gym
from ray.rllib.algorithms.dqn import DQNConfig

env = gym.make("CartPole-v1")
learner = (
    DQNConfig()
    .training(noisy=True, sigma0=0.9, adam_epsilon=0.1)
    .build_learner(spaces={"default_policy": (env.observation_space, env.action_space)})
)
print("Adam's epsilon is", learner.get_optimizer().param_groups[0]["eps"], "and should be 0.1")
print(
    "its layers, of which none is noisy:",
    {type(layer).__name__ for layer in learner.module["default_policy"].af.modules()},
)
