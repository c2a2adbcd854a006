"""Tune crashes with tensorboardX 1.9, which Ray accepts (cell tensorboardx-oldest)."""

import os

import ray
import ray.rllib
from ray import tune
from ray.tune.registry import get_trainable_cls


def configure(**more):
    ray.init(num_cpus=8, include_dashboard=False)
    algorithm = get_trainable_cls("PPO")
    settings = {
        "num_learners": 0,
        "min_time_s_per_iteration": 0,
        "min_sample_timesteps_per_iteration": 0,
        "min_train_timesteps_per_iteration": 0,
        "log_sys_usage": False,
        "train_batch_size_per_learner": 64,
        "minibatch_size": 32,
        "num_epochs": 2,
        "num_env_runners": 0,
        "framework": "torch",
    }
    settings.update(env="CartPole-v1", seed=7, **more)
    config = algorithm.get_default_config()
    return algorithm, config.update_from_dict(settings)


algorithm, config = configure()
trial = tune.run("PPO", config=config, stop={"training_iteration": 1}, verbose=0).trials[0]
folder, result = trial.path, trial.last_result
print("event files:", [name for name in os.listdir(folder) if "tfevents" in name])
