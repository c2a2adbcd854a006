"""Training crashes after a rollback (cell ray-2.41.0)."""

import tempfile

import ray
import ray.rllib
from ray.tune.registry import get_trainable_cls


def configure(**more):
    ray.init(num_cpus=8, include_dashboard=False)
    algorithm = get_trainable_cls("PPO")
    settings = {
        "min_time_s_per_iteration": 0,
        "min_sample_timesteps_per_iteration": 0,
        "min_train_timesteps_per_iteration": 0,
        "log_sys_usage": False,
        "train_batch_size_per_learner": 64,
        "minibatch_size": 32,
        "num_epochs": 2,
        "lr": [[0, 0.01], [2000, 0.001]],
        "_model_config": {"fcnet_hiddens": [32]},
        "entropy_coeff": [[0, 0.1], [2000, 0.0]],
        "num_env_runners": 0,
        "framework": "torch",
    }
    settings.update(env="CartPole-v1", seed=7, **more)
    config = algorithm.get_default_config()
    return algorithm, config.update_from_dict(settings)


algorithm, config = configure()
first = algorithm(config=config)
for _ in range(4):
    first.train()
saved = first.save_to_path(tempfile.mkdtemp())
second = first
for _ in range(3):
    second.train()
second.restore_from_path(saved)
second.train()
