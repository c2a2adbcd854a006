"""APPO does not repeat (cell default)."""

import hashlib
import os
import subprocess
import sys

import numpy as np
import ray
import ray.rllib
import tree
from ray.tune.registry import get_trainable_cls


def configure(**more):
    ray.init(num_cpus=8, include_dashboard=False)
    algorithm = get_trainable_cls("APPO")
    settings = {
        "num_learners": 0,
        "min_time_s_per_iteration": 0,
        "min_sample_timesteps_per_iteration": 0,
        "min_train_timesteps_per_iteration": 0,
        "log_sys_usage": False,
        "train_batch_size_per_learner": 32,
        "rollout_fragment_length": 32,
        "num_epochs": 4,
        "num_env_runners": 0,
        "framework": "torch",
    }
    settings.update(env="CartPole-v1", seed=7, **more)
    config = algorithm.get_default_config()
    return algorithm, config.update_from_dict(settings)


if sys.argv[1:]:
    algorithm, config = configure()
    trained = algorithm(config=config)
    results = [trained.train() for _ in range(15)]
    weights = tree.flatten(trained.get_weights())
    print("weights", hashlib.sha1(b"".join(np.asarray(w).tobytes() for w in weights)).hexdigest())
    trained.stop()
else:  # the same seed in two processes should print the same line
    for number in "12":
        variables = {**os.environ, "PYTHONHASHSEED": number}
        subprocess.run([sys.executable, __file__, "once"], env=variables, check=True)
