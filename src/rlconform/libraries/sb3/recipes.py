"""How to run each algorithm of Stable-Baselines3 on a tiny budget."""

from typing import Any

from rlconform.libraries.recipes import recipe_in, spelling
from rlconform.probe.protocol import Recipe
from rlconform.target.interpreter import Target

NAME, TITLE, PREFIX = "sb3", "Stable-Baselines3", "SB3"
#: The recipe for a model whose algorithm shows only once it is built.
ANY = "SB3_PPO"


def algorithms(target: Target) -> list[str]:
    """Where the library does not import, one name stands for all, so that the run says why."""
    return target.registry(NAME).get("algorithms", [PREFIX] * target.has_library(NAME))


def registered_name(target: Target, name: str) -> str:
    target.require_library(NAME, TITLE)
    return spelling(name, algorithms(target), TITLE)


def recipe(target: Target, algorithm: str, **changes: Any) -> Recipe:
    target.require_library(NAME, TITLE)
    return recipe_in(target, NAME, algorithm, changes)
