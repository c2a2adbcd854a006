"""The forward passes of Stable-Baselines3's policies, against their bare networks."""

from __future__ import annotations

import functools
import json
from typing import Any

import numpy as np
import torch

from ..bench.bare_network import bare_network_of, layer_outputs, shapes_used
from ..bench.batches import bare_inputs, draw_rows, stacked
from ..bench.recorded_layers import time_against_layers, with_rows
from ..bench.timing import Call, Pair, time_block
from ..protocol import Block, Recipe, Settings
from ..runtime.devices import require_device
from . import algorithms, networks
from .building import built


@functools.lru_cache(maxsize=8)
def _policy(recipe_json: str) -> Any:
    with built(json.loads(recipe_json), seed=0) as made:
        return made.model.policy


def _outputs_of(layers: list[Any], call: Call) -> list[Any]:
    found = dict(layer_outputs(layers, call))
    return [found[layer] for layer in layers]


def _normalized(logits: Any) -> Any:
    """The logits in the form in which torch's Categorical keeps them."""
    return logits - logits.logsumexp(-1, keepdim=True)


def _actor_critic(policy: Any, mode: str, observations: Any, inputs: list[Any]) -> Pair:
    actions = policy._predict(observations, deterministic=True)
    call: Call = {
        "inference": lambda: policy._predict(observations, deterministic=True),
        "exploration": lambda: policy(observations)[1],
        "training": lambda: policy.evaluate_actions(observations, actions)[0],
    }[mode]
    heads = [policy.action_net, policy.value_net][: 1 + (mode != "inference")]
    bare, _, (logits, *values) = bare_network_of(policy, lambda: _outputs_of(heads, call), inputs)
    returned = call()
    outputs = [policy.action_dist.distribution.logits, returned][: len(heads)]
    return Pair(call, bare, outputs, [_normalized(logits), *values])


def _recurrent(policy: Any, mode: str, observations: Any, inputs: list[Any]) -> Pair:
    """Inference in mid-episode. It is wired by hand, since an LSTM returns more than one tensor."""
    state, starts = networks.episode_start(policy, observations)
    head = torch.nn.Sequential(*policy.mlp_extractor.policy_net, policy.action_net)
    call = functools.partial(policy._predict, observations, state, 0 * starts, deterministic=True)

    def bare() -> Any:
        return head(policy.lstm_actor(inputs[0][None], state)[0][0])

    call()
    return Pair(call, bare, [policy.action_dist.distribution.logits], [_normalized(bare())])


def _soft_actor(policy: Any, mode: str, observations: Any, inputs: list[Any]) -> Pair:
    actor = policy.actor
    entry = actor.action_log_prob if mode == "training" else actor
    options = {"deterministic": True} if mode == "inference" else {}
    call = functools.partial(entry, observations, **options)
    bare, _, wanted = bare_network_of(
        policy, lambda: _outputs_of([actor.mu, actor.log_std], call), inputs
    )
    normal = actor.action_dist.distribution
    return Pair(call, bare, [normal.mean, normal.stddev], [wanted[0], wanted[1].exp()])


def _one_network(policy: Any, mode: str, observations: Any, inputs: list[Any]) -> Pair:
    """DQN's Q-values, or the action of DDPG and TD3."""
    call = functools.partial(getattr(policy, "q_net", None) or policy.actor, observations)
    return Pair(call, *bare_network_of(policy, lambda: [call()], inputs))


def forward(recipe: Recipe, mode: str, batch: int, device: str, seconds: float) -> Block:
    require_device(device)
    policy = _policy(json.dumps(recipe)).to(device)
    policy.set_training_mode(mode == "training")
    if hasattr(policy, "action_net"):
        pairing = _recurrent if networks.is_recurrent(policy) else _actor_critic
    else:
        is_soft = hasattr(getattr(policy, "actor", None), "log_std")
        pairing = _soft_actor if is_soft else _one_network
    rows = draw_rows(policy.observation_space, batch)
    inputs = bare_inputs(policy.observation_space, rows, device)
    with torch.set_grad_enabled(mode == "training"):
        pair = pairing(policy, mode, stacked(rows, device), inputs)
        facts = time_block(pair._replace(batch=batch), device, seconds)
    return {**facts, "model": type(policy).__name__, "layers": shapes_used(pair.reference)}


@functools.lru_cache(maxsize=2)
def _acting(recipe_json: str) -> tuple[Any, Settings]:
    """A user's model, and what `predict` takes at the start of an episode."""
    with built(json.loads(recipe_json), seed=0) as made:
        model = made.model
        given = {"observation": model.env.reset()}
        if algorithms.takes_masks(type(model)):
            given["action_masks"] = np.stack(model.env.env_method("action_masks"))
        return model, given


def setup_forward(recipe: Recipe, batch: int, seconds: float) -> Block:
    model, given = _acting(json.dumps(recipe))
    call = functools.partial(model.predict, **with_rows(given, batch), deterministic=True)
    return time_against_layers(f"{type(model).__name__}.predict", call, batch, seconds)
