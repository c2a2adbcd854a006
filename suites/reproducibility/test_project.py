"""A project's environments, algorithms and training commands repeat with a seed."""

from rlconform.core.verdict import conclude
from rlconform.project.commands import repeated
from rlconform.project.trainings import checker, episodes, judged
from rlconform.questions import jobs
from rlconform.questions.environments.checks import (
    check_environment_repeats,
    check_observations,
    check_with_checker,
)
from rlconform.questions.reproducibility.checks import check_other_seed, check_same_seed
from rlconform.questions.reproducibility.command import check_command_repeats
from rlconform.remedies.catalogue import REPEATING


def test_environment_repeats(probes, project_environment):
    runs = probes.twins(episodes(probes, project_environment, jobs.SEED))
    conclude(check_environment_repeats(project_environment.name, runs))


def test_observations_in_space(probes, project_environment):
    (run,) = probes.each([episodes(probes, project_environment, jobs.SEED)])
    conclude(check_observations(project_environment.name, run))


def test_environment_passes_checker(probes, project_environment):
    facts = probes.run(checker(probes, project_environment))
    conclude(check_with_checker(project_environment.name, facts))


def test_training_repeats(probes, project_training):
    def judge(plan):
        runs = probes.twins(jobs.training(plan.recipe), plan.recipe["runs"])
        return check_same_seed(project_training.name, runs)

    conclude(judged(probes, project_training, judge, mends=REPEATING))


def test_training_follows_its_seed(probes, project_training):
    def judge(plan):
        job = jobs.training(plan.recipe)
        runs = probes.each([job, job.but(seed=jobs.OTHER_SEED)])
        return check_other_seed(project_training.name, runs, probes.twins(job, plan.recipe["runs"]))

    conclude(judged(probes, project_training, judge, mends=REPEATING))


def test_command_repeats(probes, project_command):
    conclude(check_command_repeats(project_command.name, repeated(probes, project_command)))
