"""The algorithms that the library offers, and the settings that each takes."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
from typing import Any

import stable_baselines3
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

PREFIX = "SB3_"
#: Those of sb3-contrib that the suites cover.
_CONTRIBUTED = ("MaskablePPO", "RecurrentPPO")
#: The arguments that rlconform gives itself.
_OURS = ("self", "env", "seed", "device", "observation_space", "action_space", "lr_schedule")


def _classes(package: Any) -> dict[str, Any]:
    return {
        PREFIX + name: found
        for name, found in vars(package).items()
        if isinstance(found, type) and issubclass(found, BaseAlgorithm)
    }


def contributed() -> dict[str, Any]:
    is_there = importlib.util.find_spec("sb3_contrib")
    return _classes(importlib.import_module("sb3_contrib")) if is_there else {}


def registry() -> dict[str, Any]:
    covered = {name: cls for name, cls in contributed().items() if cls.__name__ in _CONTRIBUTED}
    return {**_classes(stable_baselines3), **covered}


def nearest(cls: Any) -> str:
    """The registered algorithm that a class derives from, or else one of its family."""
    names = {known: name for name, known in registry().items()}
    family = "DQN" if "exploration_fraction" in defaults(cls) else "SAC"
    family = "PPO" if issubclass(cls, OnPolicyAlgorithm) else family
    return next((names[base] for base in cls.__mro__ if base in names), PREFIX + family)


def defaults(cls: Any) -> dict[str, Any]:
    """The settings of an algorithm's or a policy's constructor."""
    return {
        name: parameter.default
        for name, parameter in inspect.signature(cls.__init__).parameters.items()
        if name not in _OURS and not name.startswith("_")
    }


def policy_named(cls: Any, kind: str) -> str:
    """`kind` is "Mlp", "Cnn" or "MultiInput". RecurrentPPO has longer names for them."""
    return next(name for name in cls.policy_aliases if name.startswith(kind))


def takes_masks(cls: Any) -> bool:
    return "action_masks" in inspect.signature(cls.predict).parameters
