"""PPO standardises its advantages over rows that it then masks (cell default)."""

import gymnasium as gym
import numpy as np
from ray.rllib.algorithms.ppo import PPOConfig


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


def show(batch, **options):
    rows = batch["default_policy"]
    real = rows["advantages"][rows["loss_mask"]]
    print(f"mean {real.mean():.2f} and spread {real.std():.2f}, which should be 0 and 1")
    return update(batch, **options)


config = PPOConfig().environment(Env).env_runners(num_env_runners=0)
algorithm = config.training(
    train_batch_size_per_learner=96, minibatch_size=96, num_epochs=1
).build()
learner = algorithm.learner_group._learner
update, learner._update = learner._update, show
algorithm.train()
