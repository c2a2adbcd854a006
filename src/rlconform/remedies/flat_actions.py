"""RLlib's action distributions take a MultiDiscrete only if it has one axis."""

from __future__ import annotations

from typing import Any

import gymnasium as gym
import numpy as np
from ray.tune.registry import ENV_CREATOR, _global_registry, register_env


def _flat_space(space: Any) -> Any:
    if isinstance(space, gym.spaces.Dict):
        return gym.spaces.Dict([(key, _flat_space(part)) for key, part in space.items()])
    if isinstance(space, gym.spaces.Tuple):
        return gym.spaces.Tuple([_flat_space(part) for part in space])
    if isinstance(space, gym.spaces.MultiDiscrete):
        return gym.spaces.MultiDiscrete(space.nvec.ravel(), space.dtype, start=space.start.ravel())
    return space


def _reshaped(space: Any, action: Any) -> Any:
    if isinstance(space, gym.spaces.Dict):
        return {key: _reshaped(part, action[key]) for key, part in space.items()}
    if isinstance(space, gym.spaces.Tuple):
        return tuple(map(_reshaped, space, action))
    is_grid = isinstance(space, gym.spaces.MultiDiscrete)
    return np.reshape(action, space.nvec.shape) if is_grid else action


class FlatActions(gym.ActionWrapper):
    """Offers each MultiDiscrete with one axis, and gives the environment its own shape."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.action_space = _flat_space(env.action_space)

    def action(self, action: Any) -> Any:
        return _reshaped(self.env.action_space, action)


def flatten_actions(config: Any) -> Any:
    """Wraps the config's environment, which has one agent, in `FlatActions`."""
    env = config.env
    name = f"flat-actions-{getattr(env, '__name__', env)}"
    if isinstance(env, str) and _global_registry.contains(ENV_CREATOR, env):
        env = _global_registry.get(ENV_CREATOR, env)

    def make_flat(settings: Any) -> Any:
        return FlatActions(gym.make(env, **settings) if isinstance(env, str) else env(settings))

    register_env(name, make_flat)
    return config.environment(name)
