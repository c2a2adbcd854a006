"""The jobs that the suites give to probes."""

import tomllib
from pathlib import Path

from rlconform.checks.models import MOST_PARAMETERS
from rlconform.core import paths
from rlconform.core.verdict import Facts, not_run
from rlconform.libraries.rllib import recipes
from rlconform.libraries.rllib.recipes import merged
from rlconform.models.spaces.build import parse_space
from rlconform.target.interpreter import Target
from rlconform.target.pool import Job

SEED = 7
OTHER_SEED = 8
TRAINER_STEPS = 70
#: The metric that the event cases add, and the first iteration that has it.
LATE_METRIC = "late_metric"
ITERATIONS = 3


def trainer(target: Target, name: str | Path, env: str, device: str = "cpu") -> Job:
    """`name` is one of fixtures/trainers, or the path of a file like them."""
    target.require("torch", "numpy", *([] if env in ("point", "pixels") else ["gymnasium"]))
    path = name if isinstance(name, Path) else paths.FIXTURES / "trainers" / f"{name.lower()}.py"
    arguments = {"path": str(path), "env": env, "device": device}
    return Job("trainers.trace", {**arguments, "seed": SEED, "steps": TRAINER_STEPS})


def training(recipe: Facts, device: str = "cpu") -> Job:
    return Job("training.trace", {"recipe": recipe, "device": device, "seed": SEED})


def training_in_tune(recipe: Facts) -> Job:
    return Job("training.trace_in_tune", {"recipe": recipe, "seed": SEED})


def reservation(recipe: Facts) -> Job:
    return Job("reservation.count", {"recipe": recipe})


def logging(recipe: Facts, via: str) -> Job:
    """`via` is "tune" or "train"."""
    arguments = {"via": via, "iterations": ITERATIONS, "late_metric": LATE_METRIC}
    return Job("logs.write", {"recipe": recipe, **arguments})


def spaces() -> dict[str, Facts]:
    table = tomllib.loads((paths.FIXTURES / "spaces.toml").read_text())
    return {name: parse_space(text) for name, text in table.items()}


def model(recipe: Facts, space: Facts, *, flatten: bool = False, train: bool = True) -> Job:
    if reason := recipe.get("fixed_observations"):
        raise not_run(recipe["algorithm"], reason)
    recipe = merged(recipe, {"config": recipe["models"]})
    if flatten:
        recipe = merged(recipe, {"config": recipe["flattening"]})
    limits = {"train": train, "most_parameters": MOST_PARAMETERS}
    return Job("models.examine", {"recipe": recipe, "space": space, **limits})


def trainer_forward(target: Target, name: str | Path, **what: object) -> Job:
    """`what` is the `network`, `mode`, `batch` and `device`."""
    path = trainer(target, name, "point").arguments["path"]
    return Job("bench.trainers.forward", {"path": path, **what})


def rllib_benchmark(target: Target, operation: str, kind: str = "", **what: object) -> Job:
    """PPO on CartPole, or on a `kind` of observation in fixtures/benchmarks.toml."""
    plan = recipes.recipe(target, "PPO")
    target.require("torch")
    if kind:
        row = benchmark_spaces()[kind]
        shown = {"space": parse_space(row["space"]), "actions": "discrete"}
        plan = merged(plan, {"env": plan["showing"], "env_config": shown})
        plan = merged(plan, row.get(target.rllib["adapter"], {}))
    return Job(f"bench.rllib.{operation}", {"recipe": plan, **what})


def benchmark_spaces() -> dict[str, Facts]:
    return tomllib.loads((paths.FIXTURES / "benchmarks.toml").read_text())
