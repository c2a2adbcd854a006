"""Where a recipe departs from a default of the library, the default itself works too."""

from rlconform.core.verdict import conclude
from rlconform.libraries.interface import default_recipe
from rlconform.libraries.rllib import jobs as rllib_jobs
from rlconform.libraries.rllib.reservation import check_reservation
from rlconform.questions import jobs
from rlconform.questions.reproducibility.checks import check_same_seed, check_trains


def test_default_trains(lab, library_default):
    plan = default_recipe(lab.target, library_default)
    run = lab.alone if library_default.get("alone") else lab.run
    conclude(check_trains(plan["algorithm"], run(jobs.training(plan))))


def test_default_reserves_enough(lab, resource_default):
    plan = default_recipe(lab.target, resource_default)
    conclude(check_reservation(plan["algorithm"], lab.alone(rllib_jobs.reservation(plan))))


def test_default_repeats(lab, seed_default):
    plan = default_recipe(lab.target, seed_default)
    conclude(check_same_seed(plan["algorithm"], lab.twins(jobs.training(plan), plan["runs"])))
