"""A forward pass computes what a bare network with its weights does, and keeps its ratio to it."""

import pytest

from rlconform.core.verdict import conclude
from rlconform.libraries.rows import MODES
from rlconform.libraries.torch import jobs as torch_jobs
from rlconform.libraries.torch.native import forward_blocks

#: A critic does not explore.
networks = pytest.mark.parametrize(
    ("network", "mode"),
    [*(("actor", mode) for mode in MODES), ("critic", "inference"), ("critic", "training")],
)
pytestmark = [
    pytest.mark.parametrize("batch", [1, 32, 512]),
    pytest.mark.parametrize("device", ["cpu", "cuda"]),
]


@pytest.mark.control
@networks
@pytest.mark.parametrize("trainer", ["DDPG", "TD3", "SAC", "A2C", "PPO"])
def test_trainer_forward(probes, bench, trainer, network, mode, batch, device):
    job = torch_jobs.trainer_forward(
        probes.target, trainer, network=network, mode=mode, batch=batch, device=device
    )
    conclude(bench(f"{trainer}'s {network}", job))


@pytest.mark.control
@networks
def test_libtorch_forward(probes, bench, network, mode, batch, device):
    blocks = forward_blocks(probes, network, mode, batch, device)
    conclude(bench(f"The libtorch DDPG's {network}", blocks))


def test_rllib_forward(probes, bench, forward_pass, batch, device):
    """Another library's rows begin with its algorithm's name."""
    conclude(bench(forward_pass.name, forward_pass.job(probes.target, batch, device)))
