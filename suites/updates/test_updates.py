"""Each algorithm's own training steps follow its published rule, to the precision of float32.

The rows come from fixtures/exact.
"""

from rlconform.core.verdict import conclude
from rlconform.questions.learning.jobs import require_nightly


def test_gradients_follow_the_rule(exact_judge, gradients_row):
    conclude(exact_judge.answer(gradients_row, "gradients"))


def test_advantages_follow_the_rule(exact_judge, advantages_row):
    conclude(exact_judge.answer(advantages_row, "advantages"))


def test_targets_follow_their_source(exact_judge, targets_row):
    conclude(exact_judge.answer(targets_row, "targets"))


def test_each_setting_matters(exact_judge, settings_row):
    conclude(exact_judge.settings(settings_row))


def test_two_learners_equal_one(exact_judge, learners_row, pytestconfig):
    require_nightly(pytestconfig.option.rl_nightly)
    conclude(exact_judge.two_learners(learners_row))
