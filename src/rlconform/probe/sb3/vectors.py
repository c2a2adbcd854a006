"""Makes a recipe's environment as a VecEnv."""

from __future__ import annotations

import functools
import multiprocessing
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecFrameStack,
    VecNormalize,
)

from ..envs import user
from ..envs.gym_api import gym
from ..envs.masks import Masks
from ..observe.streams import Recorded
from ..protocol import Recipe, Settings
from ..protocol.setups import OWN_ENV
from ..runtime import state
from ..runtime.named import find
from .environments import is_vectorized


class _Masked(gym.ObservationWrapper):
    """Gives one of our own environments the method that MaskablePPO asks for."""

    def __init__(self, env: Any, layouts: dict[str, str]) -> None:
        super().__init__(env)
        self._masks, self._legal = Masks(env.observation_space, env.action_space, layouts), None

    def observation(self, observation: Any) -> Any:
        self._legal = self._masks.within(observation)
        return observation

    def action_masks(self) -> Any:
        if self._legal is not None:
            return self._legal
        return np.ones(sum(choice.size for choice in self._masks.choices), bool)


def bare(recipe: Recipe) -> Any:
    """The environment as its maker returns it, which for the user's may be a VecEnv."""
    if recipe["env"] != OWN_ENV:
        return find(recipe["env"])(recipe["env_config"])
    named = recipe["env_config"]
    return user.made_in(named["name"], named["config"], named["folder"], named.get("imports", ()))


def _wrapped(env: Any, recipe: Recipe, masked: bool, stream: Path | None) -> Any:
    env = Recorded(env, stream) if stream else env
    for wrapper in recipe["wrap"]:
        env = find(wrapper)(env)
    env = Monitor(env)
    needs_masks = masked and recipe["env"] != OWN_ENV and not hasattr(env.unwrapped, "action_masks")
    return _Masked(env, recipe.get("layouts", {})) if needs_masks else env


def _in_worker(recipe: Recipe, masked: bool, stream: Path | None) -> Any:
    state.unseed()  # as in a new interpreter, though the fork server has imported NumPy and torch
    return _wrapped(bare(recipe), recipe, masked, stream)


def _vectorized(recipe: Recipe, count: int, masked: bool, streams: str | None) -> Any:
    files = [Path(streams, str(number)) if streams else None for number in range(count)]
    if recipe["runners"]:
        multiprocessing.set_forkserver_preload([__name__])
        return SubprocVecEnv([functools.partial(_in_worker, recipe, masked, f) for f in files])
    if is_vectorized(first := bare(recipe)):
        return first
    envs = zip([first, *(bare(recipe) for _ in files[1:])], files)
    return DummyVecEnv([functools.partial(_wrapped, env, recipe, masked, f) for env, f in envs])


def make(recipe: Recipe, settings: Settings, masked: bool, streams: str | None = None) -> Any:
    """Each of the recipe's `runners` is a process of a SubprocVecEnv."""
    env = _vectorized(recipe, recipe["runners"] or settings.get("n_envs", 1), masked, streams)
    for wrapper, arguments in settings.get("vec_env_wrapper", ()):
        env = wrapper(env, **arguments)
    if normalize := settings.get("normalize"):
        env = VecNormalize(env, **(normalize if isinstance(normalize, dict) else {}))
    return VecFrameStack(env, settings["frame_stack"]) if settings.get("frame_stack") else env


def close(env: Any) -> None:
    """After a worker has died, `close` raises an error that would hide the first one."""
    try:
        env.close()
    except (OSError, EOFError):
        for process in getattr(env.unwrapped, "processes", ()):
            process.kill()
