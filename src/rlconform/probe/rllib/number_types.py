"""Gives Tune's own loggers a metric of one type, as Tune does with a result. Starts no Ray."""

from __future__ import annotations

import importlib
import tempfile

from ..observe.number_types import held_as
from ..protocol import Logs
from ..runtime.exceptions import needing_packages, stage


class _Trial:
    """What the loggers of every Ray read of a trial. Tune's own class needs a running cluster."""

    checkpoint = None

    def __init__(self, folder: str) -> None:
        self.logdir = self.local_path = folder
        self.config: dict[str, object] = {}
        self.evaluated_params: dict[str, object] = {}

    def init_logdir(self) -> None:
        """The folder exists already."""

    init_local_path = init_logdir


def write(kind: str, key: str, values: list[float]) -> Logs:
    with needing_packages("Tune"):
        loggers = importlib.import_module("ray.tune.logger")
    trial = _Trial(tempfile.mkdtemp())
    with stage("Tune's loggers"):
        for logger in (loggers.JsonLoggerCallback(), loggers.TBXLoggerCallback()):
            logger.log_trial_start(trial)
            for iteration, value in enumerate(values, 1):
                result = {"training_iteration": iteration, "one": 1.0, key: held_as(kind, value)}
                logger.log_trial_result(iteration, trial, result)
            logger.log_trial_end(trial)
    return {"folder": trial.logdir}
