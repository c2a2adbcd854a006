"""A project's algorithms move towards the reward, and treat the ends of episodes rightly.

Its classes learn what is known in closed form, and its commands pass an audit.
"""

from functools import partial

import pytest

from rlconform.core.verdict import conclude
from rlconform.project.commands import audited
from rlconform.project.trainings import judged_on_scripts, learns
from rlconform.questions.audit.command import check_command_is_sound
from rlconform.questions.scripted.direction import check_direction, departure
from rlconform.questions.scripted.ends import check_ends
from rlconform.questions.scripted.jobs import with_cause


def test_training_follows_the_reward(probes, project_algorithm, pytestconfig):
    check, seed = partial(with_cause, check_direction), pytestconfig.option.rl_seed
    conclude(judged_on_scripts(probes, project_algorithm, seed, check, departure))


def test_training_ends_episodes(probes, project_algorithm, pytestconfig):
    check, seed = partial(with_cause, check_ends), pytestconfig.option.rl_seed
    conclude(judged_on_scripts(probes, project_algorithm, seed, check))


@pytest.mark.parametrize("question", ["discounting", "termination", "time_limit"])
def test_agent_learns_values(probes, project_agent, question, pytestconfig):
    conclude(learns(probes, project_agent, pytestconfig.option.rl_seed, question))


def test_agent_learns_best_action(probes, project_agent, pytestconfig):
    conclude(learns(probes, project_agent, pytestconfig.option.rl_seed))


def test_command_is_sound(probes, project_command):
    conclude(check_command_is_sound(project_command.name, audited(probes, project_command)))
