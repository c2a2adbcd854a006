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


def trainer_file(name: str | Path) -> Path:
    """`name` is one of fixtures/trainers, or the path of a file like them."""
    if isinstance(name, Path) or Path(name).is_absolute():
        return Path(name)
    return paths.FIXTURES / "trainers" / f"{name.lower()}.py"


def trainer(
    target: Target, name: str | Path, env: str, device: str = "cpu"
) -> Job[TrainerRequest, Run]:
    target.require("torch", "numpy", *([] if env in ("point", "pixels") else ["gymnasium"]))
    path = trainer_file(name)
    request = TrainerRequest(path=str(path), env=env, device=device, seed=SEED, steps=TRAINER_STEPS)
    return Job(RUN_TRAINER, request)


def trainer_forward(
    target: Target, name: str | Path, **what: Unpack[BenchRequest]
) -> Job[BenchRequest, Block]:
    """`what` is the `network`, `mode`, `batch` and `device`."""
    return Job(TIME_TRAINER, {**what, "path": trainer(target, name, "point").arguments["path"]})
