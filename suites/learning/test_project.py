"""A project's classes learn what is known in closed form, and its commands pass an audit."""

import pytest

from rlconform.core.verdict import conclude
from rlconform.project.commands import audited
from rlconform.project.trainings import learns
from rlconform.questions.audit.command import check_command_is_sound


@pytest.mark.parametrize("question", ["discounting", "termination", "time_limit"])
def test_agent_learns_values(probes, project_agent, question, pytestconfig):
    conclude(learns(probes, project_agent, pytestconfig.option.rl_seed, question))


def test_agent_learns_best_action(probes, project_agent, pytestconfig):
    conclude(learns(probes, project_agent, pytestconfig.option.rl_seed))


def test_command_is_sound(probes, project_command):
    conclude(check_command_is_sound(project_command.name, audited(probes, project_command)))
