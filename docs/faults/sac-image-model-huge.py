"""SAC's default model for an image has billions of parameters (cell default)."""

import gymnasium as gym
import numpy as np
import ray
import ray.rllib
import torch
from ray.tune.registry import get_trainable_cls


class Env(gym.Env):
    observation_space = gym.spaces.Box(0, 1, (42, 42, 1), np.float32)
    action_space = gym.spaces.Box(-1, 1, (2,))

    def __init__(self, config=None):
        self.steps = 0

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        self.steps += 1
        return self.observation_space.sample(), 1.0, self.steps % 10 == 0, False, {}


def configure(**more):
    ray.init(num_cpus=8, include_dashboard=False)
    algorithm = get_trainable_cls("SAC")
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
with torch.device("meta"):  # counts the parameters without taking their memory
    module = config.get_multi_rl_module_spec(env=Env()).build()
count = sum(p.numel() for p in module["default_policy"].parameters() if p.requires_grad)
print(f"{count:,} parameters")
