"""MAML on TensorFlow crashes when evaluation is switched on (cell ray16-tf)."""

import gym
import numpy as np
import ray
import ray.rllib
from ray.tune.registry import get_trainable_cls


class Env(gym.Env):
    observation_space = gym.spaces.Box(-1, 1, (4,), np.float32)
    action_space = gym.spaces.Box(-1, 1, (2,))

    def __init__(self, config=None):
        self.steps = 0

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample()

    def step(self, action):
        self.steps += 1
        return self.observation_space.sample(), 1.0, self.steps % 10 == 0, {}


def configure(**more):
    ray.init(num_cpus=8, include_dashboard=False)
    algorithm = get_trainable_cls("MAML")
    settings = {
        "train_batch_size": 32,
        "rollout_fragment_length": 32,
        "maml_optimizer_steps": 1,
        "evaluation_interval": 1,
        "evaluation_num_episodes": 1,
        "num_workers": 1,
        "num_gpus": 0,
        "framework": "tf",
        "use_meta_env": False,
    }
    settings.update(env=Env, seed=7, **more)
    budget = {
        "min_iter_time_s": 0,
        "timesteps_per_iteration": 0,
        "log_sys_usage": False,
        "learning_starts": 0,
        "buffer_size": 200,
        "noise_size": 5000000,
        "sgd_minibatch_size": 16,
        "num_sgd_iter": 1,
    }
    return algorithm, {
        **{k: v for k, v in budget.items() if k in algorithm._default_config},
        **settings,
    }


algorithm, config = configure()
trained = algorithm(config=config)
trained.train()
trained.stop()
