"""A project's wrappers and learners pass on the rewards and the ends that its environments give."""

from rlconform.core.verdict import conclude
from rlconform.project.trainings import endings, judged_on_scripts
from rlconform.questions.environments.endings import check_endings
from rlconform.questions.scripted.rewards import check_experience


def test_environment_keeps_rewards_and_ends(probes, project_environment):
    facts = probes.run(endings(probes, project_environment))
    conclude(check_endings(project_environment.name, facts))


def test_training_gets_its_rewards(probes, project_algorithm, pytestconfig):
    seed = pytestconfig.option.rl_seed
    conclude(judged_on_scripts(probes, project_algorithm, seed, check_experience))
