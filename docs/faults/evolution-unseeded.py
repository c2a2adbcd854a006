"""ES and ARS do not repeat (cell ray15-tf)."""

import hashlib
import os
import subprocess
import sys

import numpy as np
import ray
import ray.rllib
from ray.tune.registry import get_trainable_cls


def configure(**more):
    ray.init(num_cpus=8, include_dashboard=False)
    algorithm = get_trainable_cls("ARS")
    settings = {
        "train_batch_size": 32,
        "rollout_fragment_length": 32,
        "num_rollouts": 2,
        "rollouts_used": 2,
        "num_workers": 1,
        "num_gpus": 0,
        "framework": "tf",
    }
    settings.update(env="CartPole-v1", seed=7, **more)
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


if sys.argv[1:]:
    algorithm, config = configure()
    trained = algorithm(config=config)
    results = [trained.train() for _ in range(3)]
    weights = [trained.policy.get_flat_weights()]
    print("weights", hashlib.sha1(b"".join(np.asarray(w).tobytes() for w in weights)).hexdigest())
    trained.stop()
else:  # the same seed in two processes should print the same line
    for number in "12":
        variables = {**os.environ, "PYTHONHASHSEED": number}
        subprocess.run([sys.executable, __file__, "once"], env=variables, check=True)
