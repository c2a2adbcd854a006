"""Gives a loaded model's optimizers back the weights that they owned before it was saved.

The library pickles each attribute by itself. A network and its optimizer that are plain attributes
thus come back with a copy of the weights each. Saving and loading such a model again would show
no loss, because the link is broken already. So the link is repaired first.
"""

from __future__ import annotations

import inspect
from typing import Any

import torch
from stable_baselines3.common.buffers import BaseBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

from ..observe.checkpoints.members import optimised_by
from ..runtime.exceptions import Missing


def _found_in(model: Any) -> dict[str, Any]:
    """The model's tensors and optimizers, each under the first path that leads to it."""
    found, seen, queue = {}, {id(model)}, list(vars(model).items())
    for path, value in queue:
        is_code = inspect.isclass(value) or inspect.ismodule(value) or inspect.isroutine(value)
        if id(value) in seen or is_code or isinstance(value, (BaseBuffer, Logger, VecEnv)):
            continue
        seen.add(id(value))
        if isinstance(value, (torch.Tensor, torch.optim.Optimizer)):
            found[path] = value
        elif isinstance(value, (list, tuple)):
            queue += [(f"{path}.{number}", member) for number, member in enumerate(value)]
        else:
            members = value if isinstance(value, dict) else getattr(value, "__dict__", {})
            queue += [(f"{path}.{name}", member) for name, member in members.items()]
    return found


def _original(copy: Any, weights: list[Any], owned: set[int]) -> Any:
    """The weight with the copy's values, or else one of its shape that no optimizer owns."""
    alike = [w for w in weights if w.shape == copy.shape and w.dtype == copy.dtype]
    alike.sort(key=lambda weight: (id(weight) in owned, not weight.requires_grad))
    equal = [weight for weight in alike if torch.equal(weight, copy)]
    return next(iter(equal + [weight for weight in alike if id(weight) not in owned]), None)


def reattach(model: Any) -> list[str]:
    """Returns a note for each optimizer that had lost its weights."""
    found = _found_in(model)
    weights = [value for value in found.values() if isinstance(value, torch.Tensor)]
    optimizers = {k: v for k, v in found.items() if isinstance(v, torch.optim.Optimizer)}
    present = set(map(id, weights))
    owned = {id(weight) for optimizer in optimizers.values() for weight in optimised_by(optimizer)}
    notes = {}
    for path, optimizer in optimizers.items():
        for group in optimizer.param_groups:
            for number, copy in enumerate(group["params"]):
                if id(copy) in present:
                    continue
                if (weight := _original(copy, weights, owned)) is None:
                    reason = f"once it is loaded, {path} updates tensors that the model lacks"
                    fix = "List the optimizer and its network in _get_torch_save_params."
                    raise Missing(path, reason, fix)
                group["params"][number] = weight
                owned.add(id(weight))
                if copy in optimizer.state:
                    optimizer.state[weight] = optimizer.state.pop(copy)
                notes[path] = f"{path} got back the weights that loading had taken from it"
    return list(notes.values())
