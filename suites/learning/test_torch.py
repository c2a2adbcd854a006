"""Our own trainers take the same lessons, which shows that the checks pass sound code."""

from dataclasses import replace

import pytest

from rlconform.core.verdict import conclude
from rlconform.libraries.torch import learning

pytestmark = pytest.mark.control


def studies(argument):
    rows = learning.rows(argument)
    return pytest.mark.parametrize("study", rows.values(), ids=list(rows))


@pytest.fixture
def coach(tutor):
    return replace(tutor, lesson_recipe=learning.lesson_recipe)


@studies("value_study")
def test_trainer_learns_values(coach, study):
    conclude(coach.values(study))


@studies("action_study")
def test_trainer_learns_best_action(coach, study):
    conclude(coach.actions(study))


@studies("memory_study")
def test_trainer_remembers_within_an_episode(coach, study):
    conclude(coach.memory(study))


@studies("figure_study")
def test_trainer_reports_true_figures(coach, study):
    conclude(coach.figures(study))


@studies("schedule_study")
def test_trainer_follows_its_schedule(coach, study):
    conclude(coach.schedule(study))


@studies("clipping_study")
def test_trainer_clips_gradients(coach, study):
    conclude(coach.clipping(study))
