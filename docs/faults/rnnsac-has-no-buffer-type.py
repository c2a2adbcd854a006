"""RNNSAC crashes with its default replay buffer (cell ray26)."""

import ray
import ray.rllib
from ray.tune.registry import get_trainable_cls


def configure(**more):
    ray.init(num_cpus=8, include_dashboard=False)
    algorithm = get_trainable_cls("RNNSAC")
    settings = {
        "min_time_s_per_iteration": 0,
        "min_sample_timesteps_per_iteration": 0,
        "min_train_timesteps_per_iteration": 0,
        "log_sys_usage": False,
        "disable_env_checking": True,
        "train_batch_size": 32,
        "rollout_fragment_length": 32,
        "num_steps_sampled_before_learning_starts": 0,
        "replay_buffer_config": {"capacity": 200},
        "model": {"max_seq_len": 4},
        "policy_model_config": {"use_lstm": True, "lstm_cell_size": 16},
        "q_model_config": {"use_lstm": True, "lstm_cell_size": 16},
        "num_workers": 0,
        "num_gpus": 0,
        "framework": "torch",
    }
    settings.update(env="CartPole-v1", seed=7, **more)
    config = algorithm.get_default_config()
    tables = {k: {**vars(config)[k], **v} for k, v in settings.items() if isinstance(v, dict)}
    return algorithm, config.update_from_dict({**settings, **tables})


algorithm, config = configure()
trained = algorithm(config=config)
trained.train()
trained.stop()
