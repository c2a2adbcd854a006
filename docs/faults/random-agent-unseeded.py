"""The random agent seeds neither its environment nor its action space. (cell ray26)."""

import os
import subprocess
import sys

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


if sys.argv[1:]:
    algorithm, config = configure()
    trained = algorithm(config=config)
    results = [trained.train() for _ in range(3)]
    print("returns", [result["episode_reward_mean"] for result in results])
    trained.stop()
else:  # the same seed in two processes should print the same line
    for number in "12":
        variables = {**os.environ, "PYTHONHASHSEED": number}
        subprocess.run([sys.executable, __file__, "once"], env=variables, check=True)
