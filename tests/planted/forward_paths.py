"""Setups whose forward paths are timed. PLANTED_DELAY adds so many seconds to each pass."""

import os
from time import perf_counter

import torch
from torch import nn


def wait():
    end = perf_counter() + float(os.environ.get("PLANTED_DELAY", 0))
    while perf_counter() < end:
        pass


def sb3():
    from stable_baselines3 import PPO
    from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

    class Extractor(BaseFeaturesExtractor):
        def forward(self, observations):
            wait()
            return observations

    extractor = {"features_extractor_class": Extractor}
    extractor["features_extractor_kwargs"] = {"features_dim": 4}
    return PPO("MlpPolicy", "CartPole-v1", policy_kwargs=extractor)


def rllib():
    """Its module calls no layer, and takes its observation out of the batch."""
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.core.rl_module.rl_module import RLModuleSpec
    from ray.rllib.core.rl_module.torch import TorchRLModule

    class Functional(TorchRLModule):
        def setup(self):
            self.weight = nn.Parameter(torch.ones(4, 2))

        def _forward(self, batch, **kwargs):
            wait()
            return {"action_dist_inputs": batch.pop("obs") @ self.weight}

    config = PPOConfig().environment("CartPole-v1")
    return config.rl_module(rl_module_spec=RLModuleSpec(module_class=Functional))


def recorded():
    """An operation: the layers that are found in an awkward model, and their agreement."""
    from rlconform_probe.bench.recorded_layers import record, time_against_layers

    first = nn.Sequential(nn.Flatten(), nn.LazyLinear(4), nn.SiLU(inplace=True), nn.Dropout(0.5))
    unregistered = [nn.LSTM(4, 4), nn.MultiheadAttention(4, 2), nn.Linear(4, 4)]

    def call():
        hidden = unregistered[0](first(torch.ones(3, 2, 2)))[0]
        return unregistered[1](hidden, hidden, value=hidden)

    block = time_against_layers("it", call, 3, 0)
    with torch.no_grad():
        return {**block, "found": [type(each.layer).__name__ for each in record(call)]}
