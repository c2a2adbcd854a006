"""Runs `learn` a little at a time, as if it were one call."""

from __future__ import annotations

import contextlib
from typing import Any, Callable

from stable_baselines3.common.callbacks import BaseCallback

from ..observe.training import OutOfTime, time_limit
from ..runtime.agent import Agent


class _Paused(Exception):
    """Leaves `learn` between an update and the next rollout, where nothing is half done."""


class _Pause(BaseCallback):
    def __init__(self, model: Any, steps: int, after_rollout: Callable[[], None]) -> None:
        super().__init__()
        self._steps, self._updates = model.num_timesteps + steps, model._n_updates
        self._is_late = time_limit()
        self._after_rollout = after_rollout

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps >= self._steps and self.model._n_updates > self._updates:
            raise _Paused

    def _on_rollout_end(self) -> None:
        self._after_rollout()

    def _on_step(self) -> bool:
        if self._is_late():
            raise OutOfTime
        return True


def iterate(
    model: Any, horizon: int, after_rollout: Callable[[], None], steps: int = Agent.iteration_steps
) -> None:
    """At least `steps` steps and one update. Schedules run as they do in `learn(horizon)`."""
    pause = _Pause(model, steps, after_rollout)
    with contextlib.suppress(_Paused):
        while True:
            left = max(horizon - model.num_timesteps, 1)
            model.learn(left, pause, log_interval=1, reset_num_timesteps=False)
