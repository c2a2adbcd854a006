"""The mixed-observation encoder costs little beyond its layers."""

import pytest

from rlconform.core.verdict import conclude, not_run
from rlconform.libraries import jobs
from rlconform.libraries.rllib.recipes import require_rllib
from rlconform.target.pool import Job

REFERENCES = {"floor": "its floor", "ComplexInputNetwork": "ComplexInputNetwork with its layers"}


@pytest.mark.control
@pytest.mark.parametrize("batch", [1, 32])
@pytest.mark.parametrize("against", REFERENCES)
def test_mixed_encoder(lab, bench, against, batch):
    require_rllib(lab.target)
    lab.target.require("torch")
    if lab.target.rllib["adapter"] != "modules":
        raise not_run("RLModules", "the mixed encoder is for RLModules and env runners")
    space = jobs.spaces()["dict_image_discrete"]
    job = Job("bench.encoders.mixed", {"space": space, "against": against, "batch": batch})
    conclude(bench("The mixed encoder", job, REFERENCES[against]))
