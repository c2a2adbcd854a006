"""A project's environments, algorithms and training commands repeat with a seed."""

from rlconform.checks.environments import check_environment_repeats, check_observations
from rlconform.checks.reproducibility import check_other_seed, check_same_seed
from rlconform.core.verdict import conclude
from rlconform.libraries import jobs
from rlconform.project.commands import repeated
from rlconform.project.trainings import episodes, training_recipe
from rlconform.repro.check import check_command_repeats


def test_environment_repeats(lab, project_environment):
    runs = lab.twins(episodes(lab, project_environment, jobs.SEED))
    conclude(check_environment_repeats(project_environment.name, runs))


def test_observations_in_space(lab, project_environment):
    (run,) = lab.each([episodes(lab, project_environment, jobs.SEED)])
    conclude(check_observations(project_environment.name, run))


def test_training_repeats(lab, project_training):
    plan = training_recipe(lab, project_training)
    conclude(check_same_seed(project_training.name, lab.twins(jobs.training(plan), plan["runs"])))


def test_training_follows_its_seed(lab, project_training):
    plan = training_recipe(lab, project_training)
    job = jobs.training(plan)
    runs = lab.each([job, job.but(seed=jobs.OTHER_SEED)])
    conclude(check_other_seed(project_training.name, runs, lab.twins(job, plan["runs"])))


def test_command_repeats(lab, project_command):
    conclude(check_command_repeats(project_command.name, repeated(lab, project_command)))
