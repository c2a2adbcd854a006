"""Every algorithm trains the same with the same seed, and differently with another.

A runner is an env runner in RLlib, and a process of a SubprocVecEnv in Stable-Baselines3.
"""

import pytest

from rlconform.core.verdict import conclude
from rlconform.libraries.interface import recipe
from rlconform.libraries.rllib import jobs as rllib_jobs
from rlconform.libraries.rllib.recipes import MULTI_AGENT, multi_agent_recipe
from rlconform.questions import jobs
from rlconform.questions.devices import ACCELERATORS
from rlconform.questions.reproducibility.checks import (
    check_other_seed,
    check_runner_streams,
    check_same_seed,
    unless_repeatable,
)

#: The default of RLlib's PPO, IMPALA and APPO.
RUNNERS = 2
devices = pytest.mark.parametrize("device", ["cpu", "cuda"])
rllib = pytest.mark.library("rllib")
replaying = pytest.mark.parametrize("name", ["DQN", "SAC"])
layouts = pytest.mark.parametrize("layout", MULTI_AGENT)


def twins(probes, plan, device):
    return probes.twins(jobs.training(plan, device), plan["runs"])


def follows_its_seed(probes, plan, device):
    name, job, same = plan["algorithm"], jobs.training(plan, device), twins(probes, plan, device)
    if plan["threaded"] and plan["runners"] and (racing := unless_repeatable(name, same)):
        return racing  # no two such runs are alike, even if the seed is ignored
    runs = probes.each([job, job.but(seed=jobs.OTHER_SEED)])
    return check_other_seed(name, runs, same)


@pytest.mark.parametrize("device", ["cpu", *ACCELERATORS])
def test_same_seed(probes, device_judge, any_algorithm, device):
    device_judge.leave_to_nightly(any_algorithm, device)
    plan = recipe(probes.target, any_algorithm)
    conclude(check_same_seed(any_algorithm, twins(probes, plan, device)))


@devices
def test_other_seed(probes, any_algorithm, device):
    conclude(follows_its_seed(probes, recipe(probes.target, any_algorithm), device))


@devices
def test_same_seed_with_runners(probes, distributed_algorithm, device):
    plan = recipe(probes.target, distributed_algorithm, runners=RUNNERS)
    conclude(check_same_seed(distributed_algorithm, twins(probes, plan, device)))


@devices
def test_runner_streams(probes, distributed_algorithm, device):
    plan = recipe(probes.target, distributed_algorithm, runners=RUNNERS)
    conclude(check_runner_streams(distributed_algorithm, twins(probes, plan, device), RUNNERS))


@devices
def test_other_seed_with_runners(probes, distributed_algorithm, device):
    plan = recipe(probes.target, distributed_algorithm, runners=RUNNERS)
    conclude(follows_its_seed(probes, plan, device))


@rllib
@devices
@layouts
def test_same_seed_multi_agent(probes, layout, device):
    plan = multi_agent_recipe(probes.target, "PPO", layout)
    conclude(check_same_seed("PPO", twins(probes, plan, device)))


@rllib
@devices
@layouts
def test_other_seed_multi_agent(probes, layout, device):
    plan = multi_agent_recipe(probes.target, "PPO", layout)
    conclude(follows_its_seed(probes, plan, device))


@rllib
@devices
@layouts
@replaying
def test_same_seed_multi_agent_replay(probes, name, layout, device):
    plan = multi_agent_recipe(probes.target, name, layout)
    conclude(check_same_seed(name, twins(probes, plan, device)))


@devices
def test_same_seed_with_remedy(probes, seed_remedy, device):
    name = seed_remedy["algorithm"]
    plan = recipe(probes.target, name, **seed_remedy["changes"])
    conclude(check_same_seed(name, twins(probes, plan, device)))


@devices
def test_other_seed_with_remedy(probes, seed_remedy, device):
    plan = recipe(probes.target, seed_remedy["algorithm"], **seed_remedy["changes"])
    conclude(follows_its_seed(probes, plan, device))


def test_same_seed_with_remedy_in_tune(probes, tune_remedy):
    name = tune_remedy["algorithm"]
    plan = recipe(probes.target, name, **tune_remedy["changes"])
    conclude(check_same_seed(name, probes.twins(rllib_jobs.training_in_tune(plan))))
