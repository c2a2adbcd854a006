"""On a device, an algorithm learns the values that it learns on the CPU."""

from dataclasses import replace

import pytest

from rlconform.core.verdict import conclude
from rlconform.libraries.torch import library
from rlconform.questions.devices import ACCELERATORS
from rlconform.questions.learning.jobs import require_nightly

pytestmark = pytest.mark.parametrize("accelerator", ACCELERATORS)
TRAINERS = {row.algorithm: row for row in reversed(library.rows("value_row").values())}


def values_on(learning_judge, row):
    """The simulated device would take long, and show nothing that an update does not."""

    def judge(device):
        require_nightly(learning_judge.nightly or device != "simulated")
        return learning_judge.values(replace(row, changes=row.changes | {"device": device}))

    return judge


def test_learns_on_device(learning_judge, device_judge, any_online_algorithm, accelerator):
    judge = values_on(learning_judge, device_judge.first_row("value_row", any_online_algorithm))
    conclude(device_judge.judge(any_online_algorithm, accelerator, judge))


@pytest.mark.control
@pytest.mark.parametrize("trainer", sorted(TRAINERS))
def test_trainer_learns_on_device(learning_judge, device_judge, trainer, accelerator):
    own = replace(learning_judge, make_recipe=library.TRAINERS.learning_recipe)
    conclude(device_judge.judge(trainer, accelerator, values_on(own, TRAINERS[trainer])))
