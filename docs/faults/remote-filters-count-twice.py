"""Remote filters count each observation twice (cell ray240)."""

from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.connectors.env_to_module import MeanStdFilter


def count(runner):
    return runner._env_to_module.connectors[0]._filters[None].running_stats.n


config = (
    PPOConfig().environment("CartPole-v1").training(train_batch_size_per_learner=200, num_epochs=1)
)
algorithm = config.env_runners(
    num_env_runners=2, env_to_module_connector=lambda env: MeanStdFilter()
).build()
for iteration in (1, 2, 3):
    algorithm.train()
    counts = algorithm.env_runner_group.foreach_worker(count, local_env_runner=False)
    print(f"after {200 * iteration} steps the filters have counted", counts)
