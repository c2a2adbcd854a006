"""RLlib behind the driver's seam. libraries/interface.py describes each function."""

from collections.abc import Mapping
from typing import Any

from rlconform.libraries.recipes import ROW_KINDS
from rlconform.libraries.rllib import checkpoints, learning, recipes
from rlconform.libraries.rllib.checkpoint_files import open_checkpoint
from rlconform.libraries.rllib.checkpoints import repairs, trip_recipe, usual_way
from rlconform.libraries.rllib.jobs import forward_passes
from rlconform.libraries.rllib.learning import lesson_recipe
from rlconform.libraries.rllib.logs import NUMBERS, WAYS, logging
from rlconform.libraries.rllib.recipes import recipe, registered_name
from rlconform.libraries.rllib.settings import with_settings
from rlconform.target.interpreter import Target

__all__ = [
    "PREFIX",
    "lesson_recipe",
    "logging",
    "needs_namespace",
    "open_checkpoint",
    "recipe",
    "registered_name",
    "repairs",
    "rows",
    "trip_recipe",
    "usual_way",
    "with_settings",
]

NAME, TITLE, PREFIX, EXPECTATIONS = "rllib", "RLlib", "", "expectations.toml"
#: Those that sample with env runners unless they are told not to.
_DISTRIBUTED = ("PPO", "IMPALA", "APPO")


def rows(target: Target, argument: str) -> Mapping[str, Any] | None:
    if argument in ("algorithm", "online_algorithm"):  # a team's cases stay, to say what is missing
        return _rows(target, f"any_{argument}")
    found = _rows(target, argument)
    return found if found is None or target.has_library(NAME) else {}


def _rows(target: Target, argument: str) -> Mapping[str, Any] | None:
    if argument in ROW_KINDS:
        return recipes.remedy_cases(target, argument)
    if argument.endswith("_study"):
        return learning.rows(target, argument)
    if argument in checkpoints.ARGUMENTS:
        return checkpoints.rows(target, argument)
    if argument == "logged_training":
        return {f"{name}-{via}": (name, via) for name in recipes.algorithms(target) for via in WAYS}
    if argument == "reported_number":
        return NUMBERS
    if argument == "forward_pass":
        return forward_passes()
    if argument == "flattening_algorithm":
        names = recipes.flattening_algorithms(target)
    elif argument == "distributed_algorithm":
        names = list(_DISTRIBUTED)
    elif argument in ("any_algorithm", "any_online_algorithm"):
        names = recipes.algorithms(target, online_only="online" in argument)
    else:
        return None
    return dict(zip(names, names, strict=True))


def needs_namespace(target: Target) -> bool:
    return target.rllib.get("needs_namespace", False)
