"""store_buffer_in_checkpoints does nothing on RLModules (cell default)."""

import tempfile

import ray
import ray.rllib
from ray.tune.registry import get_trainable_cls


def configure(**more):
    ray.init(num_cpus=8, include_dashboard=False)
    algorithm = get_trainable_cls("DQN")
    settings = {
        "min_time_s_per_iteration": 0,
        "min_sample_timesteps_per_iteration": 0,
        "min_train_timesteps_per_iteration": 0,
        "log_sys_usage": False,
        "train_batch_size_per_learner": 16,
        "num_steps_sampled_before_learning_starts": 0,
        "rollout_fragment_length": 16,
        "lr": [[0, 0.01], [2000, 0.001]],
        "_model_config": {"fcnet_hiddens": [32]},
        "target_network_update_freq": 40,
        "store_buffer_in_checkpoints": True,
        "replay_buffer_config": {"capacity": 200},
        "num_env_runners": 0,
        "framework": "torch",
    }
    settings.update(env="CartPole-v1", seed=7, **more)
    config = algorithm.get_default_config()
    return algorithm, config.update_from_dict(settings)


def look(trained):
    return trained.local_replay_buffer.get_num_timesteps(), "stored steps"


algorithm, config = configure()
first = algorithm(config=config)
for _ in range(4):
    first.train()
print("saved   ", look(first))
saved = first.save_to_path(tempfile.mkdtemp())
second = ray.rllib.algorithms.Algorithm.from_checkpoint(saved)
print("restored", look(second))
