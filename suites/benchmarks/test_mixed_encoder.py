"""The mixed-observation encoder costs little beyond its layers."""

import pytest

from rlconform.core.verdict import conclude
from rlconform.libraries.rllib import jobs as rllib_jobs

REFERENCES = {
    "floor": "its floor",
    "floor_with_lstm_and_mask": "its floor, both with an LSTM and a mask",
    "ComplexInputNetwork": "ComplexInputNetwork with its layers",
}


@pytest.mark.control
@pytest.mark.library("rllib")
@pytest.mark.parametrize("batch", [1, 32])
@pytest.mark.parametrize("against", REFERENCES)
def test_mixed_encoder(probes, bench, against, batch):
    job = rllib_jobs.mixed_encoder(probes.target, against, batch)
    conclude(bench("The mixed encoder", job, REFERENCES[against]))
