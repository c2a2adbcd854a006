"""RLlib behind the driver's seam. libraries/seam.py describes each function."""

from collections.abc import Mapping
from typing import Any

from rlconform.libraries.rllib import checkpoints, learning, recipes
from rlconform.libraries.rllib.book import ROW_KINDS
from rlconform.libraries.rllib.checkpoint_files import open_checkpoint
from rlconform.libraries.rllib.checkpoints import trip_recipe, usual_way
from rlconform.libraries.rllib.learning import lesson_recipe
from rlconform.libraries.rllib.recipes import recipe, registered_name
from rlconform.libraries.rllib.settings import with_settings
from rlconform.target.interpreter import Target

__all__ = [
    "PREFIX",
    "lesson_recipe",
    "needs_namespace",
    "open_checkpoint",
    "recipe",
    "registered_name",
    "rows",
    "trip_recipe",
    "usual_way",
    "with_settings",
]

PREFIX = ""


def rows(target: Target, argument: str) -> Mapping[str, Any] | None:
    if argument in ROW_KINDS:
        return recipes.remedy_cases(target, argument)
    if argument.endswith("_study"):
        return learning.rows(target, argument)
    if argument in checkpoints.ARGUMENTS:
        return checkpoints.rows(target, argument)
    if argument == "flattening_algorithm":
        names = recipes.flattening_algorithms(target)
    elif argument in ("algorithm", "online_algorithm"):
        names = recipes.algorithms(target, online_only=argument != "algorithm")
    else:
        return None
    return dict(zip(names, names, strict=True))


def needs_namespace(target: Target) -> bool:
    return target.rllib.get("needs_namespace", False)
