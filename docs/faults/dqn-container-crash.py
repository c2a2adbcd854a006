"""DQN cannot train on a Dict or a Tuple with any encoder (cell ray240)."""

import importlib
import sys

import gymnasium as gym
import numpy as np
import ray
import ray.rllib
from ray.tune.registry import get_trainable_cls


class Env(gym.Env):
    observation_space = gym.spaces.Dict(
        {"cam": gym.spaces.Box(0, 1, (84, 84, 3), np.float32), "gear": gym.spaces.Discrete(5)}
    )
    action_space = gym.spaces.Discrete(3)

    def __init__(self, config=None):
        self.steps = 0

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        self.steps += 1
        return self.observation_space.sample(), 1.0, self.steps % 10 == 0, False, {}


def configure(**more):
    ray.init(num_cpus=8, include_dashboard=False)
    algorithm = get_trainable_cls("DQN")
    settings = {
        "num_learners": 0,
        "min_time_s_per_iteration": 0,
        "min_sample_timesteps_per_iteration": 0,
        "min_train_timesteps_per_iteration": 0,
        "log_sys_usage": False,
        "train_batch_size_per_learner": 2,
        "num_steps_sampled_before_learning_starts": 0,
        "rollout_fragment_length": 4,
        "num_env_runners": 0,
        "framework": "torch",
    }
    settings.update(env=Env, seed=7, **more)
    config = algorithm.get_default_config()
    return algorithm, config.update_from_dict(settings)


algorithm, config = configure()
sys.path.append("src/rlconform/remedies")  # any encoder for a Dict will do
config = importlib.import_module("mixed_encoder").use_mixed_encoder(config)
trained = algorithm(config=config)
print(trained.get_module())
trained.train()
trained.stop()
