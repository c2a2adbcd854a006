"""Makes the objects that an entry of RL Baselines3 Zoo's YAML stands for."""

from __future__ import annotations

import importlib
import importlib.util
from pathlib import Path
from typing import Any

import numpy as np

from ..envs import user
from ..protocol import Settings
from ..runtime.named import find

#: The Zoo imports these, where they are installed, for the environments that they register.
_REGISTERING = (
    *("ale_py", "minigrid", "highway_env", "panda_gym", "pybullet_envs_gymnasium"),
    "rl_zoo3.import_envs",
)


class LinearSchedule:
    """It falls from its first value to zero in the course of the training."""

    def __init__(self, first: float) -> None:
        self.first = first

    def __call__(self, progress_remaining: float) -> float:
        return progress_remaining * self.first


def _objects(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_objects, value))
    if not isinstance(value, dict):
        return value
    if set(value) == {"find"}:
        return find(value["find"])
    return {key: _objects(item) for key, item in value.items()}


def with_entry(entry: Settings, typed: Settings) -> Settings:
    """The settings of an entry, with the typed ones over them."""
    settings = _objects(entry)
    for key, value in settings.items():
        if isinstance(value, dict) and set(value) == {"linear"}:
            settings[key] = LinearSchedule(value["linear"])
    for key, value in typed.items():
        are_tables = isinstance(value, dict) and isinstance(settings.get(key), dict)
        settings[key] = {**settings[key], **value} if are_tables else value
    normalize = settings.get("normalize")
    if normalize or normalize == {}:  # the Zoo scales rewards with the algorithm's own discount
        discount = {"gamma": settings["gamma"]} if "gamma" in settings else {}
        options = normalize if type(normalize) is dict else {}
        settings["normalize"] = {**options, **discount} or True
    return settings


def action_noise(space: Any, cls: Any, spread: Any) -> Any:
    if not hasattr(space, "low"):
        raise ValueError(f"noise_type needs Box actions, but they are {space}")
    return cls(mean=np.zeros(space.shape[0]), sigma=spread * np.ones(space.shape[0]))


def make_env(name: str, arguments: Settings, wrappers: list[Any]) -> Any:
    """Makes the environment of an entry. The working directory is the project's folder."""
    for module in _REGISTERING:
        is_unknown = ":" not in name and not user.is_gym_id(name)
        if is_unknown and importlib.util.find_spec(module.partition(".")[0]):
            importlib.import_module(module)
    env = user.made_in(name, arguments, str(Path.cwd()))
    for wrapper, given in _objects(wrappers):
        env = wrapper(env, **given)
    return env
