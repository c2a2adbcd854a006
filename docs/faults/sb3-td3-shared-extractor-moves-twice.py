"""TD3 moves the target of a shared features extractor twice (cell sb3-newest)."""

import torch
from stable_baselines3 import TD3
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor


class Extractor(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 4)
        self.layer = torch.nn.Linear(3, 4)

    def forward(self, observations):
        return self.layer(observations)


options = {"features_extractor_class": Extractor, "share_features_extractor": True}
model = TD3(
    "MlpPolicy", "Pendulum-v1", tau=0.1, policy_delay=1, learning_starts=8, policy_kwargs=options
).learn(8)
source, target = (
    actor.features_extractor.layer.bias for actor in (model.actor, model.actor_target)
)
before = target.clone()
model.train(1, 8)
print(
    "it has moved",
    f"{((target - before) / (source - before)).mean():.2f}",
    "of the way, and should 0.10",
)
