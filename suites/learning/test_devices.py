"""On a device, an algorithm learns the values that it learns on the CPU.

The simulated device takes long here and shows no more than one update does, so it runs nightly.
"""

from dataclasses import replace

import pytest

from rlconform.core.verdict import conclude
from rlconform.libraries.torch import library
from rlconform.questions.devices import ACCELERATORS

pytestmark = pytest.mark.parametrize("accelerator", ACCELERATORS)
TRAINERS = {row.algorithm: row for row in reversed(library.rows("value_row").values())}


def values_on(learning_judge, row):
    return lambda device: learning_judge.values(
        replace(row, changes=row.changes | {"device": device})
    )


def test_learns_on_device(learning_judge, device_judge, any_online_algorithm, accelerator):
    judge = values_on(learning_judge, device_judge.first_row("value_row", any_online_algorithm))
    conclude(device_judge.judge(any_online_algorithm, accelerator, judge, is_slow=True))


@pytest.mark.control
@pytest.mark.parametrize("trainer", sorted(TRAINERS))
def test_trainer_learns_on_device(learning_judge, device_judge, trainer, accelerator):
    own = replace(learning_judge, make_recipe=library.TRAINERS.learning_recipe)
    judge = values_on(own, TRAINERS[trainer])
    conclude(device_judge.judge(trainer, accelerator, judge, is_slow=True))
