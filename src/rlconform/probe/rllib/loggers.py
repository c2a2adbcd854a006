"""Tries Tune's own loggers: whether they would write TensorBoard files, and what. Starts no Ray."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
import tempfile
from inspect import signature
from types import ModuleType

from ..observe.number_types import held_as
from ..protocol import Loggers, Logs
from ..runtime.exceptions import needing_packages, stage


def _tensorboardx_error() -> str | None:
    try:
        with importlib.import_module("tensorboardX").SummaryWriter(tempfile.mkdtemp()) as writer:
            writer.add_scalar("test", 1.0, 1)
    except Exception as error:
        return f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
    return None


def _tune_logs() -> bool:
    # The module looks for torch as it is imported, so it is imported again.
    module = importlib.reload(importlib.import_module("ray.tune.utils.callback"))
    make = getattr(module, "_create_default_callbacks", None) or module.create_default_callbacks
    options = {}
    if "sync_config" in signature(make).parameters:
        options["sync_config"] = importlib.import_module("ray.tune").SyncConfig()
    if "loggers" in signature(make).parameters:
        options["loggers"] = None
    return any("TBX" in type(callback).__name__ for callback in make([], **options))


def _tune_logs_with_torch() -> bool:
    """Whether it would, if only `import torch` worked."""
    if importlib.util.find_spec("torch"):
        return _tune_logs()
    sys.modules["torch"] = ModuleType("torch")
    try:
        return _tune_logs()
    finally:
        del sys.modules["torch"]


def inspect() -> Loggers:
    os.environ.pop("TUNE_DISABLE_AUTO_CALLBACK_LOGGERS", None)
    facts = Loggers(
        tensorboardx_error=_tensorboardx_error(),
        tune_logs=None,
        tune_logs_with_torch=None,
        train_logs=None,
    )
    if importlib.util.find_spec("ray") and not facts["tensorboardx_error"]:
        facts["tune_logs"] = _tune_logs()
        facts["tune_logs_with_torch"] = _tune_logs_with_torch()
        trainable = importlib.import_module("ray.tune").Trainable
        facts["train_logs"] = "logger_creator" in signature(trainable).parameters
    return facts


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


def log_number(kind: str, key: str, values: list[float]) -> Logs:
    """Gives the loggers a metric of one type, as Tune does with a result."""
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
