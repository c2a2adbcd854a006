"""The jobs for the trainers in fixtures/trainers."""

from pathlib import Path
from typing import Unpack

from rlconform.core import paths
from rlconform.probe.protocol import (
    RUN_TRAINER,
    TIME_TRAINER,
    BenchRequest,
    Block,
    Run,
    TrainerRequest,
)
from rlconform.questions.jobs import SEED
from rlconform.target.interpreter import Target
from rlconform.target.pool import Job

TRAINER_STEPS = 70


def trainer(
    target: Target, name: str | Path, env: str, device: str = "cpu"
) -> Job[TrainerRequest, Run]:
    """`name` is one of fixtures/trainers, or the path of a file like them."""
    target.require("torch", "numpy", *([] if env in ("point", "pixels") else ["gymnasium"]))
    path = name if isinstance(name, Path) else paths.FIXTURES / "trainers" / f"{name.lower()}.py"
    request = TrainerRequest(path=str(path), env=env, device=device, seed=SEED, steps=TRAINER_STEPS)
    return Job(RUN_TRAINER, request)


def trainer_forward(
    target: Target, name: str | Path, **what: Unpack[BenchRequest]
) -> Job[BenchRequest, Block]:
    """`what` is the `network`, `mode`, `batch` and `device`."""
    return Job(TIME_TRAINER, {**what, "path": trainer(target, name, "point").arguments["path"]})
