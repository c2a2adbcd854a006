"""Our own trainers get the same environments, which shows that the checks pass sound code."""

from dataclasses import replace

import pytest

from rlconform.core.verdict import conclude
from rlconform.libraries.torch import library

pytestmark = pytest.mark.control


def rows_of(argument):
    rows = library.rows(argument)
    return pytest.mark.parametrize("row", rows.values(), ids=list(rows))


@pytest.fixture
def trainer_judge(learning_judge):
    return replace(learning_judge, make_recipe=library.TRAINERS.learning_recipe)


@rows_of("value_row")
def test_trainer_learns_values(trainer_judge, row):
    conclude(trainer_judge.values(row))


@rows_of("action_row")
def test_trainer_learns_best_action(trainer_judge, row):
    conclude(trainer_judge.actions(row))


@rows_of("memory_row")
def test_trainer_remembers_within_an_episode(trainer_judge, row):
    conclude(trainer_judge.memory(row))


@rows_of("figure_row")
def test_trainer_reports_true_figures(trainer_judge, row):
    conclude(trainer_judge.figures(row))


@rows_of("schedule_row")
def test_trainer_follows_its_schedule(trainer_judge, row):
    conclude(trainer_judge.schedule(row))


@rows_of("clipping_row")
def test_trainer_clips_gradients(trainer_judge, row):
    conclude(trainer_judge.clipping(row))
