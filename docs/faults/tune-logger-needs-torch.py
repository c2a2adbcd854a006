"""Tune writes no event file (cell ray15-tf)."""

import os

import ray
import ray.rllib
from ray import tune
from ray.tune.registry import get_trainable_cls


def configure(**more):
    ray.init(num_cpus=8, include_dashboard=False)
    algorithm = get_trainable_cls("PPO")
    settings = {
        "train_batch_size": 64,
        "rollout_fragment_length": 32,
        "num_workers": 0,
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


algorithm, config = configure()
trial = tune.run("PPO", config=config, stop={"training_iteration": 1}, verbose=0).trials[0]
folder, result = trial.logdir, trial.last_result
print("event files:", [name for name in os.listdir(folder) if "tfevents" in name])
