"""Plain torch actor-critics repeat with a seed, differ with another, and resume exactly."""

import pytest

from rlconform.core.verdict import conclude
from rlconform.libraries.torch import jobs as torch_jobs
from rlconform.questions import jobs
from rlconform.questions.reproducibility.checks import (
    check_other_seed,
    check_resume,
    check_same_seed,
)

#: "point" and "pixels" are built in; "pixels" goes through convolutions.
CONTINUOUS = ["point", "pixels", "Pendulum-v1"]
ENVIRONMENTS = {
    "DDPG": CONTINUOUS,
    "TD3": CONTINUOUS,
    "SAC": CONTINUOUS,
    "A2C": [*CONTINUOUS, "CartPole-v1"],
    "PPO": [*CONTINUOUS, "CartPole-v1"],
}
#: In the middle of an episode and of a rollout.
CHECKPOINT_STEP = 45

pytestmark = [
    pytest.mark.control,
    pytest.mark.parametrize(
        ("trainer", "env"), [(name, env) for name, envs in ENVIRONMENTS.items() for env in envs]
    ),
    pytest.mark.parametrize("device", ["cpu", "cuda"]),
]


def test_trainer_repeats(probes, trainer, env, device):
    job = torch_jobs.trainer(probes.target, trainer, env, device)
    conclude(check_same_seed(trainer, probes.twins(job)))


def test_trainer_follows_its_seed(probes, trainer, env, device):
    job = torch_jobs.trainer(probes.target, trainer, env, device)
    runs = probes.each([job, job.but(seed=jobs.OTHER_SEED)])
    conclude(check_other_seed(trainer, runs, probes.twins(job)))


def test_trainer_resumes(probes, trainer, env, device):
    job = torch_jobs.trainer(probes.target, trainer, env, device)
    (straight,) = probes.each([job])
    before = probes.run(job.but(steps=CHECKPOINT_STEP, save=True))
    # The other seed shows that all state comes from the checkpoint.
    after = probes.run(job.but(seed=jobs.OTHER_SEED, resume=before["checkpoint"]), twin=1)
    conclude(check_resume(trainer, straight, before, after))
