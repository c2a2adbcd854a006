"""AlphaStar waits for ever under Tune without a GPU (cell ray26)."""

import time

import ray
import ray.rllib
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
        "evaluation_interval": 1,
        "evaluation_duration": 1,
        "num_workers": 1,
        "num_gpus": 0,
        "framework": "torch",
    }
    settings.update(env=Env, seed=7, **more)
    config = algorithm.get_default_config()
    tables = {k: {**vars(config)[k], **v} for k, v in settings.items() if isinstance(v, dict)}
    return algorithm, config.update_from_dict({**settings, **tables})


algorithm, config = configure()
_, *bundles = algorithm.default_resource_request(config.copy()).bundles
trained = algorithm(config=config)
trained.train()
time.sleep(1)
print("CPUs that it asks Tune for, for its actors:", sum(bundle["CPU"] for bundle in bundles))
print("CPUs that they take:", ray.cluster_resources()["CPU"] - ray.available_resources()["CPU"])
trained.stop()
