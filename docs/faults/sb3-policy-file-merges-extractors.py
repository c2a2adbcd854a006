"""A policy loaded from its own file acts with the critic's extractor (cell sb3-newest)."""

import tempfile

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor


class Extractor(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, features_dim=8)
        self.layer = torch.nn.Linear(3, 8)

    def forward(self, observations):
        return self.layer(observations)


settings = {"features_extractor_class": Extractor, "share_features_extractor": False}
policy = PPO("MlpPolicy", "Pendulum-v1", policy_kwargs=settings, seed=7).policy
policy.save(file := f"{tempfile.mkdtemp()}/policy.pt")
for name, each in {"saved": policy, "loaded": type(policy).load(file)}.items():
    print(name, each.predict(np.ones(3, np.float32), deterministic=True)[0])
