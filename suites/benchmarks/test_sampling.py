"""Where a sampled step of PPO on CartPole spends its time, and what a user can do about it."""

import pytest

from rlconform.core.verdict import conclude
from rlconform.libraries.rllib import jobs as rllib_jobs
from rlconform.libraries.torch.native import require_compiler

ENVIRONMENTS = 8
pytestmark = pytest.mark.library("rllib")


def test_sampled_step(probes, bench):
    conclude(bench("A sampled step", rllib_jobs.rllib_benchmark(probes.target, "sampled_step")))


def test_inference_mode(probes, bench):
    job = rllib_jobs.rllib_benchmark(probes.target, "inference_with", way="inference_mode")
    conclude(bench("Inference under inference_mode", job, "inference under no_grad"))


def test_torch_compile(probes, bench):
    job = rllib_jobs.rllib_benchmark(probes.target, "inference_with", way="compile")
    require_compiler()
    conclude(bench("Compiled inference", job, "eager inference"))


def test_batched_environments(probes, bench):
    job = rllib_jobs.rllib_benchmark(
        probes.target, "batched_environments", environments=ENVIRONMENTS
    )
    conclude(bench(f"A step among {ENVIRONMENTS} environments", job, "a step of one alone"))
