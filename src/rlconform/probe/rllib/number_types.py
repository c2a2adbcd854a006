"""Gives Tune's own loggers a metric of one type, as Tune does with a result. Starts no Ray."""

from __future__ import annotations

import importlib
import tempfile
from typing import Any, Callable

from ..protocol import Logs
from ..runtime.exceptions import needing_packages, stage

#: kind -> the module that makes it, and how.
_KINDS: dict[str, tuple[str, Callable[[Any, float], object]]] = {
    "float": ("builtins", lambda _, value: value),
    "numpy_float32": ("numpy", lambda np, value: np.float32(value)),
    "numpy_float16": ("numpy", lambda np, value: np.float16(value)),
    "numpy_0d_array": ("numpy", lambda np, value: np.array(value)),
    "torch_tensor": ("torch", lambda torch, value: torch.tensor(value)),
}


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
    module, make = _KINDS[kind]
    with needing_packages("Tune"):
        library = importlib.import_module(module)
        loggers = importlib.import_module("ray.tune.logger")
    trial = _Trial(tempfile.mkdtemp())
    with stage("Tune's loggers"):
        for logger in (loggers.JsonLoggerCallback(), loggers.TBXLoggerCallback()):
            logger.log_trial_start(trial)
            for iteration, value in enumerate(values, 1):
                result = {"training_iteration": iteration, "one": 1.0, key: make(library, value)}
                logger.log_trial_result(iteration, trial, result)
            logger.log_trial_end(trial)
    return {"folder": trial.logdir}
