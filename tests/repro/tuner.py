"""A seeded Tuner with a remote env runner, whose environment has a generator with no seed."""

import sys
import tempfile

import gymnasium as gym
import numpy as np
import ray
from ray import tune
from ray.rllib.algorithms.ppo import PPOConfig

ITERATIONS = int(sys.argv[1])


class Drift(gym.Env):
    observation_space = gym.spaces.Box(-9, 9, (1,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, config=None):
        self.wind = np.random.default_rng()  # here

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.steps = self.np_random.uniform(-1, 1), 0
        return np.float32([self.position]), {}

    def step(self, action):
        self.position += 0.1 * (2 * action - 1) + self.wind.uniform(-0.1, 0.1)
        self.steps += 1
        return np.float32([self.position]), -abs(self.position), False, self.steps == 20, {}


ray.init(num_cpus=2, include_dashboard=False, object_store_memory=200_000_000)
config = PPOConfig().environment(Drift).debugging(seed=7).env_runners(num_env_runners=1)
config.training(train_batch_size_per_learner=512, minibatch_size=128, num_epochs=4)
settings = tune.RunConfig(stop={"training_iteration": ITERATIONS}, storage_path=tempfile.mkdtemp())
tune.Tuner("PPO", param_space=config, run_config=settings).fit()
