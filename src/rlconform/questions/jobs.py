"""The jobs that serve any library's algorithms."""

from typing import Any

from rlconform.core import paths
from rlconform.core.tables import merged, read_toml
from rlconform.core.verdict import not_run
from rlconform.probe.protocol import (
    EXAMINE,
    EXAMINE_WHOLE,
    LOG,
    TRAIN,
    LoggingRequest,
    Logs,
    Model,
    ModelRequest,
    Recipe,
    Run,
    Space,
    TrainingRequest,
    WholeRequest,
)
from rlconform.questions.models.checks import MOST_PARAMETERS
from rlconform.questions.models.spaces.build import parse_space
from rlconform.target.pool import Job

SEED = 7
OTHER_SEED = 8
#: The metric that the event cases add in the last of their iterations.
LATE_METRIC = "late_metric"
ITERATIONS = 3


def training(recipe: Recipe, device: str = "cpu") -> Job[TrainingRequest, Run]:
    return Job(TRAIN, {"recipe": recipe, "device": device, "seed": SEED})


def logging(recipe: Recipe, via: str) -> Job[LoggingRequest, Logs]:
    """`via` is a call of the library that trains, such as "tune" or "train"."""
    request = LoggingRequest(recipe=recipe, via=via, iterations=ITERATIONS, late_metric=LATE_METRIC)
    return Job(LOG, request)


def spaces() -> dict[str, Space]:
    table = read_toml(paths.FIXTURES / "spaces.toml")
    return {name: parse_space(text) for name, text in table.items()}


def benchmark_spaces() -> dict[str, Any]:
    """For each kind, its `space`, and for an adapter's name the changes to its recipe."""
    return read_toml(paths.FIXTURES / "benchmarks.toml")


def model(
    recipe: Recipe, space: Space, *, flatten: bool = False, train: bool = True
) -> Job[ModelRequest, Model]:
    if reason := recipe.get("fixed_observations"):
        raise not_run(recipe["algorithm"], reason)
    recipe = merged(recipe, {"config": recipe["models"]})
    if flatten:
        recipe = merged(recipe, {"config": recipe["flattening"]})
    request = ModelRequest(recipe=recipe, space=space, train=train, most_parameters=MOST_PARAMETERS)
    return Job(EXAMINE, request)


def whole_model(recipe: Recipe, *, train: bool = True) -> Job[WholeRequest, Model]:
    """For a recipe whose `own` part is examined: all its models, on its own environment."""
    return Job(
        EXAMINE_WHOLE, {"recipe": recipe, "train": train, "most_parameters": MOST_PARAMETERS}
    )


def on_spaces(recipe: Recipe, space: Space, actions: Space) -> Recipe:
    """A library's recipe for `whole_model`, on an environment that has these spaces."""
    budget = [key for key, value in recipe["config"].items() if not isinstance(value, dict)]
    return recipe | {
        "env": recipe["showing"],
        "env_config": {"space": space, "actions": actions},
        "own": {"budget": budget, "examined": True},
    }
