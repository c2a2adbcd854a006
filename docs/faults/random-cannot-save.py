"""Random cannot be saved (cell ray26)."""

import tempfile

import ray
import ray.rllib
from ray.tune.registry import get_trainable_cls


def configure(**more):
    ray.init(num_cpus=8, include_dashboard=False)
    algorithm = get_trainable_cls("Random")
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
    config = algorithm.get_default_config()
    tables = {k: {**vars(config)[k], **v} for k, v in settings.items() if isinstance(v, dict)}
    return algorithm, config.update_from_dict({**settings, **tables})


algorithm, config = configure()
first = algorithm(config=config)
for _ in range(4):
    first.train()
saved = first.save(tempfile.mkdtemp())
second = ray.rllib.algorithms.Algorithm.from_checkpoint(saved)
