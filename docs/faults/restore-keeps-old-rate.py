"""After a restore the config shows one lr and the optimizer has another (cell default)."""

import tempfile

from ray.rllib.algorithms.ppo import PPOConfig


def build(rate):
    config = PPOConfig().environment("CartPole-v1").env_runners(num_env_runners=0)
    return config.training(lr=rate).build()


folder = tempfile.mkdtemp()
build(0.5).save(folder)
algorithm = build(0.01)
algorithm.restore(folder)
optimizer = algorithm.learner_group._learner.get_optimizer()
print("the config has", algorithm.config.lr, "and the optimizer", optimizer.param_groups[0]["lr"])
