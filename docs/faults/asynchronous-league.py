"""AlphaStar does not repeat; cause unknown (cell ray26)."""

import hashlib
import os
import subprocess
import sys

import numpy as np
import ray
import ray.rllib
import tree
from ray.rllib.env.multi_agent_env import make_multi_agent
from ray.tune.registry import get_trainable_cls

Env = make_multi_agent("CartPole-v1")


def configure(**more):
    ray.init(num_cpus=8, include_dashboard=False)
    algorithm = get_trainable_cls("AlphaStar")
    settings = {
        "min_time_s_per_iteration": 0,
        "min_sample_timesteps_per_iteration": 0,
        "min_train_timesteps_per_iteration": 0,
        "log_sys_usage": False,
        "disable_env_checking": True,
        "train_batch_size": 32,
        "rollout_fragment_length": 32,
        "max_num_policies_to_train": 1,
        "league_builder_config": {
            "num_learning_league_exploiters": 0,
            "num_learning_main_exploiters": 0,
            "win_rate_threshold_for_new_snapshot": 2.0,
        },
        "num_workers": 1,
        "num_gpus": 0,
        "framework": "torch",
    }
    settings.update(env=Env, seed=7, **more)
    config = algorithm.get_default_config()
    tables = {k: {**vars(config)[k], **v} for k, v in settings.items() if isinstance(v, dict)}
    return algorithm, config.update_from_dict({**settings, **tables})


if sys.argv[1:]:
    algorithm, config = configure()
    trained = algorithm(config=config)
    results = [trained.train() for _ in range(15)]
    weights = tree.flatten(
        [ray.get(actor.get_weights.remote()) for _, actor, _ in trained.distributed_learners]
    )
    print("weights", hashlib.sha1(b"".join(np.asarray(w).tobytes() for w in weights)).hexdigest())
    trained.stop()
else:  # the same seed in two processes should print the same line
    for number in "12":
        variables = {**os.environ, "PYTHONHASHSEED": number}
        subprocess.run([sys.executable, __file__, "once"], env=variables, check=True)
