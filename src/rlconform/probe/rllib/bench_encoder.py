"""Times the mixed-observation encoder against its bare network and RLlib's ComplexInputNetwork."""

from __future__ import annotations

from typing import Any

import torch
import tree
from ray.rllib.core.models.base import ENCODER_OUT
from ray.rllib.models import MODEL_DEFAULTS
from ray.rllib.models.torch.complex_input_net import ComplexInputNetwork

from rlconform.remedies.mixed_encoder import (
    FEATURES,
    MixedEncoderConfig,
    MixedLSTMConfig,
    masked,
)

from ..bench.bare_network import bare_network_of
from ..bench.batches import bare_inputs, draw_rows, stacked
from ..bench.timing import Pair, time_block
from ..envs.spaces import make_space
from ..protocol import Block, Space


def _complex_input_network(encoder: Any, space: Any) -> Any:
    """RLlib's network for one image and one Discrete, given the encoder's own layers."""
    sizes = {"fcnet_hiddens": [FEATURES], "post_fcnet_hiddens": [FEATURES]}
    settings = {**MODEL_DEFAULTS, **sizes, "_disable_preprocessor_api": True}
    theirs = ComplexInputNetwork(space, space, None, settings, "theirs")
    (cnn,), (codes,), (branch,) = theirs.cnns.values(), theirs.one_hot.values(), encoder.images
    cnn._convs = branch.net
    codes._hidden_layers = encoder.mlp
    theirs.post_fc_stack._hidden_layers = encoder.joined
    return theirs


def _with_memory_and_mask(space: Any, batch: int) -> Pair:
    """One time step, against the bare encoder followed by the same LSTM, head and masking."""
    features = MixedEncoderConfig(space=space)
    sizes = {"input_dims": (FEATURES,), "hidden_dim": FEATURES, "num_layers": 1}
    encoder = MixedLSTMConfig(**sizes, features=features).build()
    head = torch.nn.Linear(FEATURES, 8)
    rows, memory = draw_rows(space, batch), torch.rand(1, batch, FEATURES)
    observations, mask = stacked(rows, "cpu"), torch.randint(2, (batch, 1, 8)).float()
    inputs = {
        "obs": tree.map_structure(lambda leaf: leaf[:, None], observations),
        "state_in": dict.fromkeys("hc", memory.transpose(0, 1)),
    }
    layers, _, _ = bare_network_of(
        encoder.features,
        lambda: [encoder.features({"obs": observations})[ENCODER_OUT]],
        bare_inputs(space, rows, "cpu"),
    )
    forbidden = mask == 0

    def ours() -> list[Any]:
        return [masked(head(encoder(inputs)[ENCODER_OUT]), mask, -1e9)]

    def bare() -> list[Any]:
        *_, last = layers().values()
        out, _ = encoder.lstm(last[:, None], (memory, memory))
        return [head(out).masked_fill(forbidden, -1e9)]

    return Pair(ours, bare, ours(), bare(), batch)


@torch.no_grad()
def mixed(space: Space, against: str, batch: int, seconds: float) -> Block:
    """`against` is "floor", "floor_with_lstm_and_mask" or "ComplexInputNetwork"."""
    gym_space = make_space(space)
    if against == "floor_with_lstm_and_mask":
        return time_block(_with_memory_and_mask(gym_space, batch), "cpu", seconds)
    encoder = MixedEncoderConfig(space=gym_space).build("torch")
    rows = draw_rows(gym_space, batch)
    observations = stacked(rows, "cpu")

    def ours() -> list[Any]:
        return [encoder({"obs": observations})[ENCODER_OUT]]

    if against == "floor":
        inputs = bare_inputs(gym_space, rows, "cpu")
        pair = Pair(ours, *bare_network_of(encoder, ours, inputs), batch)
    else:
        network = _complex_input_network(encoder, gym_space)

        def theirs() -> list[Any]:
            return [network({"obs": observations})[0]]

        pair = Pair(ours, theirs, ours(), theirs(), batch)
    return time_block(pair, "cpu", seconds)
