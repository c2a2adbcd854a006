"""What a learner consumes is what its environments gave and its policy saw.

The rows come from fixtures/exact.
"""

from rlconform.core.verdict import conclude


def test_learner_gets_the_true_steps(exact_judge, steps_row):
    conclude(exact_judge.answer(steps_row, "steps"))


def test_acts_as_its_policy(exact_judge, acting_row):
    conclude(exact_judge.answer(acting_row, "acting"))


def test_evaluates_its_policy(exact_judge, evaluation_row):
    conclude(exact_judge.answer(evaluation_row, "evaluation"))


def test_reports_true_returns(exact_judge, report_row):
    conclude(exact_judge.answer(report_row, "figures"))
