"""On the simulated device our own trainers repeat, as test_torch.py asks of CUDA."""

import pytest

from rlconform.core.verdict import conclude
from rlconform.libraries.torch import jobs as torch_jobs
from rlconform.questions.reproducibility.checks import check_same_seed

pytestmark = [
    pytest.mark.control,
    pytest.mark.parametrize("trainer", ["A2C", "PPO", "DDPG", "TD3", "SAC"]),
    pytest.mark.parametrize("accelerator", ["simulated"]),
]


def test_trainer_repeats_on_device(probes, device_judge, trainer, accelerator):
    device_judge.leave_to_nightly(trainer, accelerator)
    job = torch_jobs.trainer(probes.target, trainer, "point", accelerator)
    conclude(check_same_seed(trainer, probes.twins(job)))
