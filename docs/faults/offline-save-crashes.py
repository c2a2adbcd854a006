"""An offline algorithm cannot be saved (cell ray-2.46.0)."""

import tempfile

import gymnasium as gym
import numpy as np
import ray
import ray.rllib
from ray.tune.registry import get_trainable_cls


def configure(**more):
    ray.init(num_cpus=8, include_dashboard=False)
    algorithm = get_trainable_cls("BC")
    settings = {
        "min_time_s_per_iteration": 0,
        "min_sample_timesteps_per_iteration": 0,
        "min_train_timesteps_per_iteration": 0,
        "log_sys_usage": False,
        "train_batch_size_per_learner": 16,
        "dataset_num_iters_per_learner": 2,
        "input_read_method_kwargs": {"override_num_blocks": 1},
        "map_batches_kwargs": {"concurrency": 1},
        "iter_batches_kwargs": {"prefetch_batches": 0},
        "num_env_runners": 0,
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
    ray.data.from_items(rows, override_num_blocks=1).write_parquet(folder := tempfile.mkdtemp())
    settings.update(
        input_=[folder], observation_space=env.observation_space, action_space=env.action_space
    )
    config = algorithm.get_default_config()
    return algorithm, config.update_from_dict(settings)


algorithm, config = configure()
first = algorithm(config=config)
for _ in range(4):
    first.train()
saved = first.save_to_path(tempfile.mkdtemp())
second = ray.rllib.algorithms.Algorithm.from_checkpoint(saved)
