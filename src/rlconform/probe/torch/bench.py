"""The actors and critics of the plain torch trainers."""

from __future__ import annotations

import functools
from typing import Any

import torch

from ..bench.bare_network import bare_network_of, layer_outputs
from ..bench.timing import Call, Pair, time_block
from ..protocol import Block
from ..runtime.devices import require_device
from .trainers import load


def _network_outputs(net: Any, call: Call) -> list[Any]:
    """What the networks return during the call, before any squashing or sampling."""
    networks = [part for part in net.modules() if hasattr(part, "layers")]
    return [output for _, output in layer_outputs(networks, call)]


def forward(path: str, network: str, mode: str, batch: int, device: str, seconds: float) -> Block:
    require_device(device)
    run = load(path).Trainer("point", 0, device)
    torch.use_deterministic_algorithms(False)
    net = run.nets[network]
    inputs = [torch.rand(batch, *run.shape, device=device)]
    if network == "critic" and "slow_critic" in run.nets:  # it values an action
        inputs.append(torch.rand(batch, *run.env.action_space.shape, device=device))
    if network == "actor" and mode != "training":
        call = functools.partial(run.act, *inputs, mode == "exploration")
    else:
        call = functools.partial(net, *inputs)
    with torch.set_grad_enabled(mode == "training"):
        bare = bare_network_of(net, lambda: _network_outputs(net, call), inputs)
        return time_block(Pair(call, *bare, batch), device, seconds)
