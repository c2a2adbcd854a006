"""A restore can leave remote env runners with untrained weights (cell default)."""

import tempfile
import time

import ray
from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner


class Distant(SingleAgentEnvRunner):
    """With the stock runner the fault shows in some restores, and with this one in all."""

    def set_state(self, state):
        time.sleep(1.5 if self.worker_index else 0)
        super().set_state(state)


def first_weight(runner):
    return float(runner.module.get_state()["pi.net.mlp.0.weight"][0, 0])


ray.init(num_cpus=4, include_dashboard=False)
config = PPOConfig().environment("CartPole-v1")
config.env_runners(num_env_runners=1, env_runner_cls=Distant)
config.training(train_batch_size_per_learner=64, minibatch_size=32, num_epochs=2)
trained = config.build_algo()
trained.train()
restored = Algorithm.from_checkpoint(trained.save_to_path(tempfile.mkdtemp()))
for name, algorithm in [("saved   ", trained), ("restored", restored)]:
    print(name, "local, remote:", algorithm.env_runner_group.foreach_env_runner(first_weight))
