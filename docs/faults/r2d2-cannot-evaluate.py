"""R2D2 refuses its own config when evaluation is switched on (cell ray15-torch)."""

import ray
import ray.rllib
from ray.tune.registry import get_trainable_cls


def configure(**more):
    ray.init(num_cpus=8, include_dashboard=False)
    algorithm = get_trainable_cls("R2D2")
    settings = {
        "train_batch_size": 32,
        "rollout_fragment_length": 32,
        "model": {"use_lstm": True, "max_seq_len": 4, "lstm_cell_size": 16},
        "evaluation_interval": 1,
        "evaluation_num_episodes": 1,
        "num_workers": 0,
        "num_gpus": 0,
        "framework": "torch",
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
trained = algorithm(config=config)
trained.train()
trained.stop()
