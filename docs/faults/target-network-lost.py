"""A restore loses the target networks of torch policies (cell ray26)."""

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
        "disable_env_checking": True,
        "train_batch_size": 32,
        "rollout_fragment_length": 32,
        "num_steps_sampled_before_learning_starts": 0,
        "replay_buffer_config": {"capacity": 200},
        "lr_schedule": [[0, 0.01], [2000, 0.001]],
        "model": {"fcnet_hiddens": [32]},
        "target_network_update_freq": 80,
        "num_workers": 0,
        "num_gpus": 0,
        "framework": "torch",
    }
    settings.update(env="CartPole-v1", seed=7, **more)
    config = algorithm.get_default_config()
    tables = {k: {**vars(config)[k], **v} for k, v in settings.items() if isinstance(v, dict)}
    return algorithm, config.update_from_dict({**settings, **tables})


def look(trained):
    return str(
        trained.get_policy().target_model._hidden_layers[0]._model[0].weight.flatten()[0].item()
    )


algorithm, config = configure()
first = algorithm(config=config)
for _ in range(4):
    first.train()
print("saved   ", look(first))
saved = first.save(tempfile.mkdtemp())
second = ray.rllib.algorithms.Algorithm.from_checkpoint(saved)
print("restored", look(second))
