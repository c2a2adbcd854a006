"""Gymnasium's vector environments and wrappers pass on what each environment gave."""

from rlconform.core.verdict import conclude
from rlconform.probe.protocol.exact import STEP_GYMNASIUM
from rlconform.questions.exact.checks import check_comparisons, stack_name
from rlconform.target.pool import Job


def test_vector_gives_the_true_steps(probes, vector_row):
    conclude(check_comparisons(stack_name(vector_row), probes.run(Job(STEP_GYMNASIUM, vector_row))))
