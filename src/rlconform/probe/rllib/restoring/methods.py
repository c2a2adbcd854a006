"""Builds an algorithm to be saved, and restores it by each method that RLlib documents."""

from __future__ import annotations

import contextlib
import tempfile
from pathlib import Path
from typing import Any, Iterator

from ...observe.checkpoints.round_trip import train
from ...protocol import Recipe
from ...protocol.checkpoints import Subject
from ...runtime.exceptions import stage
from .. import cluster
from ..adapter import settings_of
from ..agent import SAVED_TO_PATH, STATE, RllibAgent
from ..building import built, configure, running
from . import user_checkpoints
from .late_runners import RESTORING, answer_late
from .standalone_policy import POINTER

#: A checkpoint names its environment, so both processes must register it under one name.
_ENV = "rlconform-checkpoint"
#: More than the saved algorithm has had.
_ITERATIONS_BEFORE_A_ROLLBACK = 7


def configured(recipe: Recipe, seed: int, folder: Path) -> Any:
    from ray.tune.registry import ENV_CREATOR, _global_registry, register_env

    cluster.start()
    tempfile.tempdir = str(folder)  # offline data must last as long as the checkpoint
    try:
        config = configure(recipe, seed)
    finally:
        tempfile.tempdir = None
    settings = settings_of(config)
    if str(settings["env"]).startswith("rlconform-"):
        register_env(_ENV, _global_registry.get(ENV_CREATOR, settings["env"]))
        settings["env"] = _ENV
    if settings.get("num_learners"):  # the walk needs the learner in this process
        settings["num_learners"] = 0
    answer_late(config, folder)
    return config


@contextlib.contextmanager
def build_to_save(subject: Subject, seed: int, folder: Path) -> Iterator[RllibAgent]:
    if "checkpoint" in subject:
        building = user_checkpoints.build(subject, seed, folder)
    else:
        building = built(subject["recipe"], configured(subject["recipe"], seed, folder))
    with building as algorithm:
        agent = RllibAgent(algorithm)
        agent.adapts_kl = "checkpoint" in subject or "own" in subject["recipe"]
        yield agent


@contextlib.contextmanager
def restored(subject: Subject, seed: int, folder: Path, method: str) -> Iterator[RllibAgent]:
    """An algorithm that is built first gets another seed, so that it shares nothing by chance."""
    from ray import cloudpickle

    (folder / RESTORING).touch()
    saved = (folder / POINTER).read_text()
    to_path = str(folder / SAVED_TO_PATH) if (folder / SAVED_TO_PATH).exists() else saved

    def restore(algorithm: Any) -> Any:
        if method in ("from_state", "set_state"):
            return getattr(algorithm, method)(cloudpickle.loads((folder / STATE).read_bytes()))
        if method in ("from_checkpoint", "restore_from_path"):
            return getattr(algorithm, method)(to_path)
        return algorithm.restore(saved)

    if method in ("from_checkpoint", "from_state"):
        from ray.rllib.algorithms.algorithm import Algorithm

        configured(subject["recipe"], seed, folder)  # registers the environment
        with running(lambda: restore(Algorithm), "restore") as algorithm:
            yield RllibAgent(algorithm)
        return
    with build_to_save(subject, seed + 1, folder) as agent:
        if method == "rollback":
            train(agent, _ITERATIONS_BEFORE_A_ROLLBACK)
            agent.settle()
        with stage("restore"):
            restore(agent.algorithm)
        yield agent
