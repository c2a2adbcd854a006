"""Stable-Baselines3 behind the driver's seam. libraries/interface.py describes each function."""

import functools
from collections.abc import Mapping
from typing import Any

from rlconform.core.tables import merged
from rlconform.libraries.recipes import ROW_KINDS, row_cases
from rlconform.libraries.rows import NUMBER_KINDS, ForwardPass, Logging, ReportedNumber
from rlconform.libraries.sb3.checkpoint_files import open_checkpoint
from rlconform.libraries.sb3.recipes import NAME, PREFIX, TITLE, algorithms, recipe, registered_name
from rlconform.libraries.sb3.settings import with_settings
from rlconform.probe.protocol import LOG_SB3_NUMBER, TIME_SB3_FORWARD, BenchRequest, Block, Recipe
from rlconform.questions.checkpoints import rows as checkpoint_book
from rlconform.questions.checkpoints.jobs import Repair, Trip
from rlconform.questions.jobs import benchmark_spaces
from rlconform.questions.learning.probe_environments import LESSON_ENV, Study, lesson_for
from rlconform.questions.learning.rows import studies
from rlconform.questions.models.spaces.build import parse_space
from rlconform.target.interpreter import Target
from rlconform.target.pool import Job

__all__ = [
    "NAME",
    "PREFIX",
    "TITLE",
    "open_checkpoint",
    "recipe",
    "registered_name",
    "with_settings",
]

EXPECTATIONS = "expectations-sb3.toml"
_WAYS = {
    "learn": "learn()",
    "last_update": "learn(), with a metric of its last update",
    "flushed": "learn() and WriteLastMetrics, with a metric of its last update",
}
_WANTED = {
    "rollout/ep_rew_mean": "Wrap a VecEnv of your own in VecMonitor, or make it with make_vec_env.",
    "train/": "",
}
_WRITER = ("tensorboard",)


def rows(target: Target, argument: str) -> Mapping[str, Any] | None:
    names = algorithms(target)
    if argument in ROW_KINDS:
        return row_cases(NAME, argument, names) if "algorithms" in target.registry(NAME) else {}
    if argument.endswith("_study"):
        return studies(NAME, names, argument)
    if argument in checkpoint_book.READERS:
        return checkpoint_book.READERS[argument](NAME, names)
    if argument in ("any_algorithm", "any_online_algorithm", "distributed_algorithm"):
        return dict(zip(names, names, strict=True))
    if argument == "logged_training":
        return {f"{name}-{via}": (name, via) for name in names for via in _WAYS}
    if argument == "reported_number":
        return {
            f"{PREFIX}-{kind}": ReportedNumber(kind, TITLE, LOG_SB3_NUMBER, "", _WRITER)
            for kind in (NUMBER_KINDS if names else ())
        }
    return _forward_passes(names) if argument == "forward_pass" else None


def _forward_passes(names: list[str]) -> dict[str, ForwardPass]:
    return {
        f"{name}-{kind}-{mode}": ForwardPass(
            f"{name}'s {kind} model", functools.partial(_forward_job, name, kind, mode)
        )
        for kind, row in benchmark_spaces().items()
        for name, modes in row[NAME]["modes"].items()
        for mode in (modes if name in names else ())
    }


def _forward_job(
    name: str, kind: str, mode: str, target: Target, batch: int, device: str
) -> Job[BenchRequest, Block]:
    row, plan = benchmark_spaces()[kind], recipe(target, name)
    shown = {"space": parse_space(row[NAME].get("space", row["space"])), "actions": plan["actions"]}
    changes = {"env": plan["showing"], "env_config": shown, "config": row[NAME]["config"]}
    request = BenchRequest(recipe=merged(plan, changes), mode=mode, batch=batch, device=device)
    return Job(TIME_SB3_FORWARD, request)


def lesson_recipe(target: Target, study: Study, changes: Recipe) -> Recipe:
    plan = recipe(target, study.algorithm, **dict(changes))
    return plan | {"env": LESSON_ENV, "env_config": dict(lesson_for(study.lesson, plan["actions"]))}


def trip_recipe(target: Target, trip: Trip) -> Recipe:
    return recipe(target, trip.algorithm, **dict(trip.changes))


def logging(recipe: Recipe, via: str) -> Logging:
    via = via if via in _WAYS else "learn"
    return Logging(via, _WAYS[via], "", _WANTED, _WRITER)


def usual_way(target: Target) -> str:
    return checkpoint_book.book_of(NAME)["usual_way"]


def repairs(target: Target) -> list[Repair]:
    return []


def needs_namespace(target: Target) -> bool:
    return False
