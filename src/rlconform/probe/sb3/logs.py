"""Has the library write its TensorBoard file, with its JSON log beside it to compare."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import JSONOutputFormat, KVWriter, configure

from ..observe.number_types import held_as
from ..observe.training import time_limit
from ..protocol import Logs, Recipe
from ..runtime.exceptions import Missing, stage
from ..runtime.named import find
from .building import built

_STEP = "time/total_timesteps"


class LoggedValues(KVWriter):
    """An output of the logger that keeps the names in each result, and each name's latest value."""

    def __init__(self) -> None:
        self.names: list[set[str]] = []
        self.latest: dict[str, Any] = {}

    def write(self, key_values: dict[str, Any], *_: Any, **__: Any) -> None:
        self.names.append(set(key_values))
        self.latest.update(key_values)

    def close(self) -> None:
        pass


class _Reporter(BaseCallback):
    """Reports a new metric late in the training, and then ends it."""

    def __init__(self, iterations: int, metric: str, at_the_end: bool) -> None:
        super().__init__()
        self.results, self._metric, self._at_the_end = LoggedValues(), metric, at_the_end
        self._iterations, self._episode_ended, self._last = iterations, False, 0
        self._is_late = time_limit()

    def _on_training_start(self) -> None:
        beside = JSONOutputFormat(str(Path(self.logger.dir, "progress.json")))
        self.logger.output_formats += [beside, self.results]

    def _on_step(self) -> bool:
        if self._is_late():
            reason = "no update and whole episode were logged within rlconform's time limit"
            raise Missing("time", reason, "Raise --rl-timeout.")
        written = len(self.results.names)
        is_ready = self._episode_ended and self.model._n_updates and written >= self._iterations - 1
        self._episode_ended |= bool(self.locals["dones"].any())
        if is_ready and not self._last:
            self._last = written + 1
            if not self._at_the_end:
                self.logger.record(self._metric, written / 7)
        return not self._last or written < self._last

    def _on_training_end(self) -> None:
        if self._at_the_end:
            self.logger.record(self._metric, self.num_timesteps / 7)


def log(recipe: Recipe, via: str, iterations: int, late_metric: str) -> Logs:
    """With "learn" the new metric comes in a rollout, and otherwise after the last update.

    "flushed" adds the remedy for that.
    """
    reporter = _Reporter(iterations, late_metric, at_the_end=via != "learn")
    remedies = [find("remedies.sb3_logs.WriteLastMetrics")()] if via == "flushed" else []
    with built(recipe, seed=0) as made, stage("training step"):
        model = made.model
        model.tensorboard_log, model._custom_logger = tempfile.mkdtemp(), False
        model.learn(10**9, [reporter, *remedies], log_interval=1)
        model.logger.close()
    results = sum(_STEP in names for names in reporter.results.names)
    return {"folder": model.logger.dir, "results": results}


def log_number(kind: str, key: str, values: list[float]) -> Logs:
    logger = configure(tempfile.mkdtemp(), ["json", "tensorboard"])
    with stage("logger"):
        for step, value in enumerate(values, 1):
            logger.record(_STEP, step, exclude="tensorboard")
            logger.record("one", 1.0)
            logger.record(key, held_as(kind, value))
            logger.dump(step)
        logger.close()
    return {"folder": logger.dir}
