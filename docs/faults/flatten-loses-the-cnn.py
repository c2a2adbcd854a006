"""RLlib has no encoder for an image in a Dict or a Tuple (cell default)."""

import gymnasium as gym
import numpy as np
import ray
import ray.rllib
from ray.rllib.connectors.env_to_module import FlattenObservations
from ray.tune.registry import get_trainable_cls


class Env(gym.Env):
    observation_space = gym.spaces.Dict(
        {
            "cam": gym.spaces.Box(0, 1, (84, 84, 3), np.float32),
            "speed": gym.spaces.Box(-1, 1, (4,), np.float32),
        }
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
        "train_batch_size_per_learner": 4,
        "minibatch_size": 4,
        "num_epochs": 1,
        "num_env_runners": 0,
        "framework": "torch",
    }
    settings.update(env=Env, seed=7, **more)
    config = algorithm.get_default_config()
    return algorithm, config.update_from_dict(settings)


algorithm, config = configure()
config.env_runners(env_to_module_connector=lambda *_, **__: FlattenObservations())
trained = algorithm(config=config)
print(trained.get_module())
trained.train()
trained.stop()
