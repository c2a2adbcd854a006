"""RLlib's forward path and sampled step, and the ways to make them faster."""

from __future__ import annotations

import functools
import json
from typing import Any

import torch

from ..bench.bare_network import bare_network_of, shapes_used
from ..bench.batches import bare_inputs, draw_rows, stacked
from ..bench.stopwatch import split
from ..bench.timing import Call, Pair, time_block
from ..envs.spaces import make_space
from ..protocol import Block, Recipe
from ..runtime.devices import require_device
from ..runtime.exceptions import Missing
from ..runtime.named import find
from .acting import STEPS, Acting, acting_for
from .building import configure


@functools.lru_cache(maxsize=8)
def _built(recipe_json: str, environments: int, learning: bool) -> Acting:
    recipe = json.loads(recipe_json)
    config = configure(recipe, seed=None)  # a seed turns deterministic algorithms on
    return acting_for(recipe, config, environments, learning)


def _acting(recipe: Recipe, environments: int = 1, learning: bool = False) -> Acting:
    return _built(json.dumps(recipe), environments, learning)


def _forward_call(acting: Acting, space: Any, mode: str, rows: list[Any], device: str) -> Call:
    observations = stacked([acting.prepared(space, row) for row in rows], device)
    entry = acting.forward(mode)
    return lambda: entry({"obs": observations})


def _against_bare_network(acting: Acting, space: Any, mode: str, batch: int, device: str) -> Pair:
    acting.model.to(device).train(mode == "training")
    rows = draw_rows(space, batch)
    call = _forward_call(acting, space, mode, rows, device)
    inputs = bare_inputs(space, rows, device)
    return Pair(call, *bare_network_of(acting.model, lambda: acting.outputs(call()), inputs), batch)


def forward(recipe: Recipe, mode: str, batch: int, device: str, seconds: float) -> Block:
    require_device(device)
    acting = _acting(recipe, learning=mode == "training")
    space = make_space(recipe["env_config"]["space"])
    with torch.set_grad_enabled(mode == "training"):
        pair = _against_bare_network(acting, space, mode, batch, device)
        facts = time_block(pair, device, seconds)
    return {**facts, "model": type(acting.model).__name__, "layers": shapes_used(pair.reference)}


@torch.no_grad()
def sampled_step(recipe: Recipe, seconds: float) -> Block:
    acting, env = _acting(recipe), find(recipe["env"])(recipe["env_config"])
    pair = _against_bare_network(acting, env.observation_space, "exploration", 1, "cpu")
    facts = time_block(pair._replace(ours=acting.sample, steps=(STEPS, 1)), "cpu", seconds)
    parts = {"environment": [(type(env), "step"), (type(env), "reset")], **acting.parts()}
    return {**facts, "shares": split(acting.sample, parts, seconds)}


def _under(context: Any, call: Call) -> Call:
    def wrapped() -> Any:
        with context():
            return call()

    return wrapped


@functools.lru_cache(maxsize=None)
def _compiled(acting: Acting) -> Any:
    if not hasattr(torch, "compile"):
        raise Missing("torch.compile", "this torch has no torch.compile", "Use torch 2 or newer.")
    return torch.compile(acting.forward("inference"))


def inference_with(recipe: Recipe, way: str, seconds: float) -> Block:
    """`way` is "inference_mode" or "compile". The reference is the same call under `no_grad`."""
    acting = _acting(recipe)
    space = find(recipe["env"])(recipe["env_config"]).observation_space
    rows = draw_rows(space, 1)
    call = _forward_call(acting, space, "inference", rows, "cpu")
    if way == "compile":
        entry, observations = _compiled(acting), stacked(rows, "cpu")
        ours = _under(torch.no_grad, lambda: entry({"obs": observations}))
    else:
        ours = _under(torch.inference_mode, call)
    usual = _under(torch.no_grad, call)
    pair = Pair(ours, usual, acting.outputs(ours()), acting.outputs(usual()))
    return time_block(pair, "cpu", seconds)


@torch.no_grad()
def batched_environments(recipe: Recipe, environments: int, seconds: float) -> Block:
    """Times a step of several environments in one sampler against a step of a single one."""
    several, one = _acting(recipe, environments), _acting(recipe)
    space = find(recipe["env"])(recipe["env_config"]).observation_space

    def logits(rows: list[Any]) -> Any:
        return several.outputs(_forward_call(several, space, "inference", rows, "cpu")())[0]

    rows = draw_rows(space, environments)
    together, apart = logits(rows), torch.cat([logits([row]) for row in rows])
    pair = Pair(several.sample, one.sample, [together], [apart], steps=(STEPS, STEPS))
    return time_block(pair, "cpu", seconds)
