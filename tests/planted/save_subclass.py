"""A user's subclass of PPO, with state of its own that its checkpoint lacks."""

import sys

import ray
from ray.rllib.algorithms.ppo import PPO, PPOConfig


class Annealing(PPO):
    def __init__(self, config, *, decay, **options):
        self.decay, self.bonus = decay, 0.5
        super().__init__(config, **options)

    def get_ctor_args_and_kwargs(self):
        return super().get_ctor_args_and_kwargs()[0], {"decay": self.decay}

    def training_step(self):
        self.bonus *= self.decay
        return super().training_step()


if __name__ == "__main__":
    ray.init(num_cpus=2, include_dashboard=False)
    config = PPOConfig().environment("CartPole-v1").env_runners(num_env_runners=0)
    config.training(train_batch_size_per_learner=64, minibatch_size=32, num_epochs=1)
    algorithm = Annealing(config, decay=0.9)
    algorithm.train()
    algorithm.save_to_path(sys.argv[1])
