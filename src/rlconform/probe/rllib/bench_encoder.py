"""The mixed-observation encoder, against its floor and against RLlib's ComplexInputNetwork."""

from __future__ import annotations

from typing import Any

import torch
from ray.rllib.core.models.base import ENCODER_OUT
from ray.rllib.models import MODEL_DEFAULTS
from ray.rllib.models.torch.complex_input_net import ComplexInputNetwork
from rlconform_fixtures.remedies.mixed_encoder import FEATURES, MixedEncoderConfig

from ..bench.floors import floor_of
from ..bench.timing import Pair, time_block
from ..envs.spaces import make_space
from ..protocol import Block, Space
from .batches import bare_inputs, draw_rows, stacked


def _complex_input_network(encoder: Any, space: Any) -> Any:
    """For one image and one Discrete. It gets the encoder's own layers, weights and all."""
    sizes = {"fcnet_hiddens": [FEATURES], "post_fcnet_hiddens": [FEATURES]}
    settings = {**MODEL_DEFAULTS, **sizes, "_disable_preprocessor_api": True}
    theirs = ComplexInputNetwork(space, space, None, settings, "theirs")
    (cnn,), (codes,), (branch,) = theirs.cnns.values(), theirs.one_hot.values(), encoder.images
    cnn._convs = branch.net
    codes._hidden_layers = encoder.mlp
    theirs.post_fc_stack._hidden_layers = encoder.joined
    return theirs


@torch.no_grad()
def mixed(space: Space, against: str, batch: int, seconds: float) -> Block:
    """`against` is "floor" or "ComplexInputNetwork"."""
    shown = make_space(space)
    encoder = MixedEncoderConfig(space=shown).build("torch")
    rows = draw_rows(shown, batch)
    observations = stacked(rows, "cpu")

    def ours() -> list[Any]:
        return [encoder({"obs": observations})[ENCODER_OUT]]

    if against == "floor":
        pair = Pair(ours, *floor_of(encoder, ours, bare_inputs(shown, rows, "cpu")), batch)
    else:
        network = _complex_input_network(encoder, shown)

        def theirs() -> list[Any]:
            return [network({"obs": observations})[0]]

        pair = Pair(ours, theirs, ours(), theirs(), batch)
    return time_block(pair, "cpu", seconds)
