"""The algorithms that the library offers, and the settings that each takes."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
from typing import Any, Dict

import stable_baselines3
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from ..protocol import Recipe, Space, is_image
from ..protocol.setups import Own
from ..runtime.named import find

PREFIX = "SB3_"
#: Those of sb3-contrib that the suites cover.
_CONTRIBUTED = ("MaskablePPO", "RecurrentPPO")
#: The arguments that rlconform gives itself.
_SET_BY_US = ("self", "env", "seed", "device", "observation_space", "action_space", "lr_schedule")


def _classes(package: Any) -> dict[str, Any]:
    return {
        PREFIX + name: found
        for name, found in vars(package).items()
        if isinstance(found, type) and issubclass(found, BaseAlgorithm)
    }


def contributed() -> dict[str, Any]:
    is_installed = importlib.util.find_spec("sb3_contrib")
    return _classes(importlib.import_module("sb3_contrib")) if is_installed else {}


class _Registry(Dict[str, Any]):
    def __missing__(self, name: str) -> Any:
        return contributed()[name]


def registry() -> dict[str, Any]:
    """It lists the algorithms that the suites cover, and also finds sb3-contrib's others."""
    covered = {name: cls for name, cls in contributed().items() if cls.__name__ in _CONTRIBUTED}
    return _Registry({**_classes(stable_baselines3), **covered})


def class_for(recipe: Recipe) -> Any:
    named = recipe.get("own", Own()).get("algorithm_class")
    return find(named) if named else registry()[recipe["algorithm"]]


def nearest(cls: Any) -> str:
    """The registered algorithm that a class derives from, or else one of its family."""
    names = {known: name for name, known in registry().items()}
    family = "DQN" if "exploration_fraction" in defaults(cls) else "SAC"
    family = "PPO" if issubclass(cls, OnPolicyAlgorithm) else family
    return next((names[base] for base in cls.__mro__ if base in names), PREFIX + family)


def defaults(cls: Any) -> dict[str, Any]:
    """The settings of an algorithm's or a policy's constructor."""
    found: dict[str, Any] = {}
    for base in cls.__mro__:
        if "__init__" not in vars(base):
            continue
        parameters = inspect.signature(base.__init__).parameters.values()
        for each in parameters:
            is_named = each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
            if is_named and each.name not in _SET_BY_US and not each.name.startswith("_"):
                found.setdefault(each.name, each.default)
        if not any(each.kind is each.VAR_KEYWORD for each in parameters):
            break  # otherwise it passes the other settings on to its base
    return found


def is_the_librarys(cls: type) -> bool:
    return cls.__module__.partition(".")[0] in ("stable_baselines3", "sb3_contrib")


def usual_policy(cls: Any, space: Space) -> str:
    """The name of the policy that the library's manual advises for this kind of observation."""
    kind = "MultiInput" if "spaces" in space else "Cnn" if is_image(space) else "Mlp"
    return next(name for name in cls.policy_aliases if name.startswith(kind))


def takes_masks(cls: Any) -> bool:
    return "action_masks" in inspect.signature(cls.predict).parameters
