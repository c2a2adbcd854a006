"""A learner cannot be restored (cell ray-2.20.0)."""

import tempfile

import gymnasium as gym
import numpy as np
import ray
import ray.rllib
from ray.rllib.offline import JsonWriter
from ray.rllib.policy.sample_batch import SampleBatch
from ray.tune.registry import get_trainable_cls


def configure(**more):
    ray.init(num_cpus=8, include_dashboard=False)
    algorithm = get_trainable_cls("BC")
    settings = {
        "min_time_s_per_iteration": 0,
        "min_sample_timesteps_per_iteration": 0,
        "min_train_timesteps_per_iteration": 0,
        "log_sys_usage": False,
        "disable_env_checking": True,
        "train_batch_size": 32,
        "rollout_fragment_length": 32,
        "num_workers": 0,
        "num_gpus": 0,
        "framework": "torch",
    }
    settings.update(env="CartPole-v1", seed=7, **more)
    env = gym.make(settings["env"])
    numbers = np.random.default_rng(0).uniform(-1, 1, (200, *env.observation_space.shape)).tolist()
    row = {"rewards": 1.0, "terminateds": False, "truncateds": False}
    rows = [
        {"obs": o, "new_obs": o, "actions": int(o[0] > 0), "eps_id": n, **row}
        for n, o in enumerate(numbers)
    ]
    batch = SampleBatch({key: np.array([row[key] for row in rows]) for key in rows[0]})
    JsonWriter(folder := tempfile.mkdtemp()).write(batch)
    settings.update(input_=folder)
    config = algorithm.get_default_config()
    tables = {k: {**vars(config)[k], **v} for k, v in settings.items() if isinstance(v, dict)}
    return algorithm, config.update_from_dict({**settings, **tables})


algorithm, config = configure()
first = algorithm(config=config)
for _ in range(4):
    first.train()
saved = first.save(tempfile.mkdtemp()).checkpoint
second = ray.rllib.algorithms.Algorithm.from_checkpoint(saved)
