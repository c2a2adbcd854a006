"""A rollout worker stores an observation without a copy (cell ray26)."""

import gymnasium as gym
import numpy as np
from ray.rllib.algorithms.pg import PGConfig


class Env(gym.Env):
    """It counts its three steps in one array, which it reuses."""

    observation_space, action_space = gym.spaces.Box(0, 9, (1,)), gym.spaces.Discrete(2)

    def __init__(self, config=None):
        self.metadata, self.count = {}, np.zeros(1, np.float32)

    def reset(self, *, seed=None, options=None):
        self.count[0] = 0
        return self.count, {}

    def step(self, action):
        self.count += 1
        return self.count, 1.0, False, bool(self.count[0] == 3), {}


config = PGConfig().environment(Env, disable_env_checking=True).rollouts(rollout_fragment_length=3)
batch = (
    config.training(train_batch_size=3).framework("torch").build().workers.local_worker().sample()
)
print("the observations are", batch["default_policy"]["obs"].ravel(), "and should be [0 1 2]")
