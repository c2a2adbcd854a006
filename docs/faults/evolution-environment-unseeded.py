"""The workers of ES and ARS never seed their environment (cell ray26)."""

import gymnasium as gym
import ray
from ray.rllib.algorithms.es import ESConfig


class Telling(gym.Wrapper):
    def __init__(self, config):
        super().__init__(gym.make("CartPole-v1"))
        self.is_new = config.worker_index == 1

    def reset(self, **options):
        observation, info = self.env.reset(**options)
        if self.is_new:
            print("the worker's first observation", observation, flush=True)
        self.is_new = False
        return observation, info


ray.init(num_cpus=8, include_dashboard=False)
for _ in range(2):  # one seed should print the same line twice
    config = ESConfig().environment(Telling).framework("torch").debugging(seed=7)
    config.rollouts(num_rollout_workers=1)
    config.training(noise_size=500_000, episodes_per_batch=2, train_batch_size=32)
    trained = config.build()
    trained.train()
    trained.stop()
