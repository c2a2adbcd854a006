"""A user's script: it trains RLlib on an environment of its own, and saves a checkpoint."""

import sys

import gymnasium
import ray
from ray import tune
from ray.rllib.algorithms.impala import IMPALAConfig
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.connectors.env_to_module import MeanStdFilter

tune.register_env("own-v0", lambda _: gymnasium.make("Pendulum-v1", max_episode_steps=20))


def overwrite_checkpoint(folder):
    """A callback that keeps the latest checkpoint, as many do."""
    return lambda *, algorithm, **_: algorithm.save_to_path(folder)


if __name__ == "__main__":
    ray.init(num_cpus=4, include_dashboard=False)
    for name, config in (
        ("ppo", PPOConfig().training(minibatch_size=32)),
        ("impala", IMPALAConfig()),
    ):
        config.environment("own-v0").learners(num_learners=0).debugging(seed=7)
        config.env_runners(
            num_env_runners=sys.argv.count("--remote"),
            env_to_module_connector=lambda *_, **__: MeanStdFilter(),
        )
        config.training(train_batch_size_per_learner=100, num_epochs=2)
        config.callbacks(on_train_result=overwrite_checkpoint(f"{sys.argv[1]}/{name}"))
        algorithm = config.reporting(min_time_s_per_iteration=0).build()
        for _ in range(3):
            algorithm.train()
        algorithm.stop()
