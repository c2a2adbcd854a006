"""Builds an algorithm to be saved, and restores it in each way that RLlib documents."""

from __future__ import annotations

import contextlib
import tempfile
from pathlib import Path
from typing import Any, Iterator

from ...observe.checkpoints.round_trip import train
from ...protocol import Recipe
from ...protocol.checkpoints import Subject
from ...runtime.checkpoints import Trainee
from ...runtime.exceptions import stage
from .. import cluster
from ..building import adapter, built
from . import user_checkpoints
from .late_runners import RESTORING, answer_late
from .trainee import POINTER, SAVED_TO_PATH, STATE, AlgorithmTrainee

#: A checkpoint names its environment, so both processes must register it under one name.
_ENV = "rlconform-checkpoint"
#: More than the saved algorithm has had.
_ITERATIONS_BEFORE_A_ROLLBACK = 7


def configured(recipe: Recipe, seed: int, folder: Path) -> Any:
    from ray.tune.registry import ENV_CREATOR, _global_registry, register_env

    cluster.start()
    tempfile.tempdir = str(folder)  # offline data must last as long as the checkpoint
    try:
        config = adapter().configure(recipe, seed)
    finally:
        tempfile.tempdir = None
    settings = config if isinstance(config, dict) else vars(config)
    if str(settings["env"]).startswith("rlconform-"):
        register_env(_ENV, _global_registry.get(ENV_CREATOR, settings["env"]))
        settings["env"] = _ENV
    if settings.get("num_learners"):  # the walk needs the learner in this process
        settings["num_learners"] = 0
    answer_late(config, folder)
    return config


@contextlib.contextmanager
def _stopping(algorithm: Any) -> Iterator[Trainee]:
    try:
        yield AlgorithmTrainee(algorithm)
    finally:
        algorithm.stop()


@contextlib.contextmanager
def new(subject: Subject, seed: int, folder: Path) -> Iterator[Any]:
    if "checkpoint" in subject:
        with _stopping(user_checkpoints.build(subject, seed, folder)) as trainee:
            yield trainee
        return
    recipe = subject["recipe"]
    with built(recipe, configured(recipe, seed, folder)) as algorithm:
        yield AlgorithmTrainee(algorithm)


@contextlib.contextmanager
def restored(subject: Subject, seed: int, folder: Path, way: str) -> Iterator[Trainee]:
    """An algorithm that is built first gets another seed, so that it shares nothing by chance."""
    from ray import cloudpickle

    (folder / RESTORING).touch()
    saved = (folder / POINTER).read_text()
    to_path = str(folder / SAVED_TO_PATH) if (folder / SAVED_TO_PATH).exists() else saved
    if way in ("from_checkpoint", "from_state"):
        from ray.rllib.algorithms.algorithm import Algorithm

        configured(subject["recipe"], seed, folder)  # registers the environment
        with stage("restore"):
            if way == "from_checkpoint":
                algorithm = Algorithm.from_checkpoint(to_path)
            else:
                algorithm = Algorithm.from_state(cloudpickle.loads((folder / STATE).read_bytes()))
        with _stopping(algorithm) as trainee:
            yield trainee
        return
    with new(subject, seed + 1, folder) as built_first:
        if way == "rollback":
            train(built_first, _ITERATIONS_BEFORE_A_ROLLBACK)
            built_first.rest()
        with stage("restore"):
            if way == "set_state":
                built_first.algorithm.set_state(cloudpickle.loads((folder / STATE).read_bytes()))
            elif way == "restore_from_path":
                built_first.algorithm.restore_from_path(to_path)
            else:
                built_first.algorithm.restore(saved)
        yield built_first
