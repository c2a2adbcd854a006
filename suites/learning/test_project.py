"""A project's own classes learn the values and actions that are known in closed form."""

import pytest

from rlconform.core.verdict import conclude
from rlconform.project.trainings import learns


@pytest.mark.parametrize("question", ["discounting", "termination", "time_limit"])
def test_agent_learns_values(probes, project_agent, question, pytestconfig):
    conclude(learns(probes, project_agent, pytestconfig.option.rl_seed, question))


def test_agent_learns_best_action(probes, project_agent, pytestconfig):
    conclude(learns(probes, project_agent, pytestconfig.option.rl_seed))
