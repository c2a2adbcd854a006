"""A policy with MultiDiscrete actions crashes when it acts without exploring (cell ray240)."""

import torch
from ray.rllib.models.torch.torch_distributions import TorchMultiCategorical

choices = TorchMultiCategorical.from_logits(torch.zeros(1, 5), input_lens=[3, 2])
print("exploring:", choices.sample())
print("greedy, which should have the same form:", choices.to_deterministic().sample())
