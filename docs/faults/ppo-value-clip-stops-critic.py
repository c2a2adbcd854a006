"""With large rewards PPO's critic learns nothing (cell default)."""

import gymnasium as gym
import numpy as np
import torch
from ray.rllib.algorithms.ppo import PPOConfig


class Env(gym.Env):
    """Three steps that pay 100."""

    observation_space, action_space = gym.spaces.Box(-9, 9, (1,)), gym.spaces.Discrete(2)

    def __init__(self, config=None):
        self.metadata = {}

    def reset(self, *, seed=None, options=None):
        self.age = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.age += 1
        return np.full(1, self.age, np.float32), 100.0, self.age == 3, False, {}


for clip in (10.0, float("inf")):
    config = PPOConfig().environment(Env).env_runners(num_env_runners=0)
    algorithm = config.training(train_batch_size_per_learner=128, vf_clip_param=clip).build()
    critic = algorithm.learner_group._learner.module["default_policy"].vf
    before = torch.nn.utils.parameters_to_vector(critic.parameters()).detach()
    algorithm.train()
    moved = (torch.nn.utils.parameters_to_vector(critic.parameters()) - before).norm()
    print(f"vf_clip_param {clip}: the critic has moved by {moved:.4f}")
