"""The forward path of a project's algorithm keeps its ratio to its bare layers."""

import pytest

from rlconform.core.verdict import conclude
from rlconform.project.benchmarks import forward_speed


@pytest.mark.parametrize("batch", [1, 32])
def test_training_forward(probes, bench, project_training, batch):
    conclude(forward_speed(probes, bench, project_training, batch))
