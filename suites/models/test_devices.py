"""On a device, a model trains and is as sound as on the CPU."""

import pytest

from rlconform.core.verdict import conclude
from rlconform.libraries.interface import recipe
from rlconform.questions import jobs
from rlconform.questions.devices import ACCELERATORS
from rlconform.questions.models.checks import check_model
from rlconform.questions.models.spaces.build import parse_space


@pytest.mark.parametrize("accelerator", ACCELERATORS)
def test_model_on_device(probes, device_judge, any_online_algorithm, accelerator):
    name = any_online_algorithm
    row = device_judge.first_row("whole_model", name)
    spaces = parse_space(row.get("observes", "Box(-1, 1, (4,))")), parse_space(row["acts"])

    def judge(device):
        plan = recipe(probes.target, name, **row["changes"], device=device)
        return check_model(name, probes.run(jobs.whole_model(jobs.on_spaces(plan, *spaces))))

    conclude(device_judge.judge(name, accelerator, judge))
