"""Where a recipe departs from a default of the library, the default itself works too."""

from rlconform.core.verdict import conclude
from rlconform.libraries.interface import default_recipe
from rlconform.libraries.rllib import jobs as rllib_jobs
from rlconform.libraries.rllib.reservation import check_reservation
from rlconform.questions import jobs
from rlconform.questions.reproducibility.checks import check_same_seed, check_trains


def test_default_trains(probes, library_default):
    plan = default_recipe(probes.target, library_default)
    run = probes.alone if library_default.get("alone") else probes.run
    conclude(check_trains(plan["algorithm"], run(jobs.training(plan))))


def test_default_reserves_enough(probes, resource_default):
    plan = default_recipe(probes.target, resource_default)
    conclude(check_reservation(plan["algorithm"], probes.alone(rllib_jobs.reservation(plan))))


def test_default_repeats(probes, seed_default):
    plan = default_recipe(probes.target, seed_default)
    conclude(check_same_seed(plan["algorithm"], probes.twins(jobs.training(plan), plan["runs"])))
