"""A number that is reported to a logger becomes a curve in TensorBoard, whatever type holds it."""

from rlconform.core.verdict import conclude
from rlconform.questions.events.jobs import judge_number


def test_number_gets_a_curve(probes, reported_number):
    conclude(judge_number(probes, reported_number))
