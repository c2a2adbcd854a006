"""Greedy MultiDiscrete actions have their batch and their components swapped (cell ray-2.48.0)."""

import torch
from ray.rllib.models.torch.torch_distributions import TorchMultiCategorical

choices = TorchMultiCategorical.from_logits(torch.zeros(1, 5), input_lens=[3, 2])
print("exploring:", choices.sample().shape)
print("greedy, which should have the same shape:", choices.to_deterministic().sample().shape)
