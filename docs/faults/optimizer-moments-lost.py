"""A restore drops Adam's moments (cell ray249)."""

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


def look(trained):
    return list(
        trained.learner_group._learner._named_optimizers[
            "default_policy_default_optimizer"
        ].state.get(
            trained.learner_group._learner._named_optimizers[
                "default_policy_default_optimizer"
            ].param_groups[0]["params"][0],
            (),
        )
    ), "for the first weight"


algorithm, config = configure()
first = algorithm(config=config)
for _ in range(4):
    first.train()
print("saved   ", look(first))
saved = first.save_to_path(tempfile.mkdtemp())
second = ray.rllib.algorithms.Algorithm.from_checkpoint(saved)
print("restored", look(second))
