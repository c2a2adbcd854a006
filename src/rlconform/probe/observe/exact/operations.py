"""One watched training answers every question of the update and experience suites."""

from __future__ import annotations

import contextlib
import tempfile
from typing import Iterator

from ...envs.numbered import latest_pass
from ...protocol import Recipe
from ...protocol.exact import Comparisons, Sensitivity
from ...runtime.exceptions import describe, stage, watching_threads
from ...runtime.library import backend_of
from . import acting
from .advantages import compare_advantages
from .gradients import compare_gradients, compare_steps, step_gradients
from .priorities import compare_priorities
from .recording import Recording
from .rows import compare_rows
from .tally import Tally
from .targets import compare_targets


@contextlib.contextmanager
def recorded(recipe: Recipe, seed: int) -> Iterator[Recording]:
    vars(latest_pass).clear()
    with tempfile.TemporaryDirectory() as folder, watching_threads() as reraise:
        logged: Recipe = {**recipe, "env_config": {**recipe["env_config"], "log": folder}}
        with backend_of(recipe).build_to_watch(logged, seed) as training:
            recording = Recording(training)
            recording.run(reraise)
            yield recording


def watch(recipe: Recipe, seed: int) -> Comparisons:
    tally, raised = Tally(), None
    with recorded(recipe, seed) as recording:
        training = recording.training
        if not any(update.steps for update in recording.updates):
            tally.mismatch("optimizer step", "every optimizer", "never made", "made")
            return tally.facts()
        training.compare_more(tally, [update.batch for update in recording.updates])
        try:
            with stage("evaluation"):
                evaluation = training.evaluate()
        except Exception as error:
            evaluation, raised = None, describe(error)
        compare_targets(recording, tally)
        compare_steps(recording, tally)
        recording.turn_to_float64()
        mistakes = compare_gradients(recording, tally)
        found, rollouts = compare_rows(recording, tally), acting.rollouts_of(recording)
        compare_priorities(recording, found, mistakes, tally)
        acted = acting.act_again(recording, rollouts)
        acting.compare_acting(recording, found, acted, tally)
        if training.values_in_training_mode:
            acted = acting.act_again(recording, rollouts, training=True)
        compare_advantages(recording, found, acted, tally)
        if evaluation:
            acting.compare_evaluation(recording, evaluation, tally)
    return {**tally.facts(), "evaluation_error": raised} if raised else tally.facts()


def sensitivity(recipe: Recipe, seed: int) -> Sensitivity:
    """Shows that the batches make every term matter."""
    with recorded(recipe, seed) as recording:
        recording.turn_to_float64()
        steps, mistakes = step_gradients(recording), type(recording.updates[0].rule).mistakes()
        return {"errors": {name: min(1, max(step([name]) for step in steps)) for name in mistakes}}
