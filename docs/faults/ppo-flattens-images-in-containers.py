"""PPO flattens an image in a Dict or a Tuple with no warning, where... (cell ray26)."""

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
    algorithm = get_trainable_cls("PPO")
    settings = {
        "min_time_s_per_iteration": 0,
        "min_sample_timesteps_per_iteration": 0,
        "min_train_timesteps_per_iteration": 0,
        "log_sys_usage": False,
        "disable_env_checking": True,
        "train_batch_size": 64,
        "rollout_fragment_length": 32,
        "sgd_minibatch_size": 32,
        "num_sgd_iter": 1,
        "num_workers": 0,
        "num_gpus": 0,
        "framework": "torch",
    }
    settings.update(env=Env, seed=7, **more)
    config = algorithm.get_default_config()
    tables = {k: {**vars(config)[k], **v} for k, v in settings.items() if isinstance(v, dict)}
    return algorithm, config.update_from_dict({**settings, **tables})


algorithm, config = configure()
trained = algorithm(config=config)
print({name: value.shape for name, value in trained.get_policy().get_weights().items()})
trained.train()
trained.stop()
