"""A C++ DDPG, built against the target's torch wheel, repeats with `srand` and `manual_seed`."""

import pytest

from rlconform.core.verdict import conclude
from rlconform.libraries.torch.native import trace_ddpg
from rlconform.questions.jobs import OTHER_SEED, SEED
from rlconform.questions.reproducibility.checks import check_other_seed, check_same_seed

NAME = "The libtorch DDPG"
pytestmark = [pytest.mark.control, pytest.mark.parametrize("device", ["cpu", "cuda"])]


def test_libtorch_repeats(probes, device):
    conclude(check_same_seed(NAME, trace_ddpg(probes, device, [SEED, SEED], ["deterministic"])))


def test_libtorch_follows_its_seed(probes, device):
    one, twin, other = trace_ddpg(probes, device, [SEED, SEED, OTHER_SEED], ["deterministic"])
    conclude(check_other_seed(NAME, [one, other], [one, twin]))
