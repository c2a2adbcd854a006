"""AlphaZero loses its ranked rewards in a restore (cell ray26)."""

import tempfile

import ray
import ray.rllib
from ray.rllib.algorithms.alpha_zero.models.custom_torch_models import DenseModel
from ray.rllib.examples.env.cartpole_sparse_rewards import CartPoleSparseRewards as Env
from ray.tune.registry import get_trainable_cls


def configure(**more):
    ray.init(num_cpus=8, include_dashboard=False)
    algorithm = get_trainable_cls("AlphaZero")
    settings = {
        "min_time_s_per_iteration": 0,
        "min_sample_timesteps_per_iteration": 0,
        "min_train_timesteps_per_iteration": 0,
        "log_sys_usage": False,
        "disable_env_checking": True,
        "train_batch_size": 10,
        "rollout_fragment_length": 10,
        "sgd_minibatch_size": 10,
        "num_sgd_iter": 1,
        "num_steps_sampled_before_learning_starts": 0,
        "mcts_config": {"num_simulations": 3},
        "ranked_rewards": {"num_init_rewards": 2},
        "num_workers": 0,
        "num_gpus": 0,
        "framework": "torch",
    }
    settings.update(env=Env, seed=7, **more)
    settings.update(model={"custom_model": DenseModel})
    config = algorithm.get_default_config()
    tables = {k: {**vars(config)[k], **v} for k, v in settings.items() if isinstance(v, dict)}
    return algorithm, config.update_from_dict({**settings, **tables})


def look(trained):
    return str(trained.get_policy().env.r2_buffer.buffer)


algorithm, config = configure()
first = algorithm(config=config)
for _ in range(4):
    first.train()
print("saved   ", look(first))
saved = first.save(tempfile.mkdtemp())
second = ray.rllib.algorithms.Algorithm.from_checkpoint(saved)
print("restored", look(second))
