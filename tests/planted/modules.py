"""Real RLlib encoders, each with one fault. Each function changes a PPO config to use one."""

import torch
from ray.rllib.algorithms.ppo.ppo_catalog import PPOCatalog
from ray.rllib.core.models.base import ENCODER_OUT, Encoder
from ray.rllib.core.models.configs import ModelConfig
from ray.rllib.core.models.torch.base import TorchModel
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from torch import nn


def _using(encode, channels=3, vector=5):
    class Planted(TorchModel, Encoder):
        def __init__(self, config):
            TorchModel.__init__(self, config)
            Encoder.__init__(self, config)
            pooled = [nn.AdaptiveAvgPool2d(1), nn.Flatten()]
            self.cnn = nn.Sequential(nn.Conv2d(channels, 8, 2), *pooled)
            self.mlp = nn.Linear(vector, 8)
            self.wide = nn.Linear(8 * 8 * 3, 8)
            self.table = nn.Embedding(5, 8)

        def _forward(self, inputs, **kwargs):
            return {ENCODER_OUT: encode(self, inputs["obs"]["cam"], inputs["obs"]["gear"].long())}

    class Config(ModelConfig):
        output_dims = (8,)

        def build(self, framework):
            return Planted(self)

    class Catalog(PPOCatalog):
        @classmethod
        def _get_encoder_config(cls, *args, **kwargs):
            return Config()

    return lambda config: config.rl_module(rl_module_spec=RLModuleSpec(catalog_class=Catalog))


def _first(image):
    return image.permute(0, 3, 1, 2)


def _hot(gear):
    return nn.functional.one_hot(gear, 5).float()


def _single_only(net, cam, gear):
    return net.cnn(_first(cam)) + net.mlp(_hot(gear).view(1, 5))


sound = _using(lambda net, cam, gear: net.cnn(_first(cam)) + net.mlp(_hot(gear)))
embedded = _using(lambda net, cam, gear: net.cnn(_first(cam)) + net.table(gear))
drops_gear = _using(lambda net, cam, gear: net.cnn(_first(cam)))
zeroes_image = _using(lambda net, cam, gear: 0 * net.cnn(_first(cam)) + net.mlp(_hot(gear)))
gear_as_number = _using(
    lambda net, cam, gear: net.cnn(_first(cam)) + net.mlp(gear[:, None].float()), vector=1
)
gear_in_binary = _using(
    lambda net, cam, gear: (
        net.cnn(_first(cam)) + net.mlp((gear[:, None] >> torch.arange(3) & 1) * 1.0)
    ),
    vector=3,
)
flattens = _using(lambda net, cam, gear: net.wide(cam.flatten(1)) + net.mlp(_hot(gear)))
rows_as_channels = _using(lambda net, cam, gear: net.cnn(cam) + net.mlp(_hot(gear)), channels=8)
reshapes = _using(lambda net, cam, gear: net.cnn(cam.reshape(-1, 3, 8, 8)) + net.mlp(_hot(gear)))
fails_on_batches = _using(_single_only)
