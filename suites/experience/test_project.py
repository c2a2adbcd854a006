"""A project's wrappers and learners pass on the rewards and the ends that its environments give."""

from rlconform.core.verdict import conclude
from rlconform.project.trainings import endings, judged_on_scripts
from rlconform.questions.environments.endings import check_endings
from rlconform.questions.scripted.jobs import with_cause
from rlconform.questions.scripted.rewards import check_critic_reaches_rewards, check_rewards


def test_environment_keeps_rewards_and_ends(probes, project_environment):
    facts = probes.run(endings(probes, project_environment))
    conclude(check_endings(project_environment.name, facts))


def test_training_gets_its_rewards(probes, project_algorithm, pytestconfig):
    def check(training):
        found = with_cause(check_rewards, training)
        return found if found.verdict.is_red else check_critic_reaches_rewards(training) or found

    conclude(judged_on_scripts(probes, project_algorithm, pytestconfig.option.rl_seed, check))
