"""IMPALA's learner thread may crash where there is no rollout worker (cell ray26)."""

import time

import gymnasium
import ray
from ray.rllib.algorithms.impala import ImpalaConfig
from ray.rllib.models.torch.fcnet import FullyConnectedNetwork


class SlowModel(FullyConnectedNetwork):
    def forward(self, *inputs):
        outputs = super().forward(*inputs)
        time.sleep(0.002 * len(outputs[0]))
        return outputs


class SlowEnv(gymnasium.Wrapper):
    """A time limit then falls between the learner's forward pass and its value_function."""

    def __init__(self, config):
        super().__init__(gymnasium.make("CartPole-v1", max_episode_steps=3))

    def step(self, action):
        time.sleep(0.005)
        return super().step(action)


ray.init(num_cpus=1, include_dashboard=False)
config = ImpalaConfig().environment(SlowEnv).framework("torch").resources(num_gpus=0)
config.rollouts(num_rollout_workers=0, rollout_fragment_length=4)
config.training(train_batch_size=16, model={"custom_model": SlowModel})
algorithm = config.reporting(min_time_s_per_iteration=1).build()
for _ in range(10):
    algorithm.train()
