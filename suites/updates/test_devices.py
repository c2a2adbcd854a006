"""On a device, an algorithm's gradients follow its rule as they do on the CPU."""

from dataclasses import replace

import pytest

from rlconform.core.verdict import conclude
from rlconform.libraries.torch import library
from rlconform.questions.devices import ACCELERATORS

pytestmark = pytest.mark.parametrize("accelerator", ACCELERATORS)
TRAINERS = {row.algorithm: row for row in reversed(library.rows("gradients_row").values())}


def gradients_on(exact_judge, row):
    return lambda device: exact_judge.answer(
        replace(row, changes=row.changes | {"device": device}), "gradients"
    )


def test_gradients_on_device(exact_judge, device_judge, any_algorithm, accelerator):
    judge = gradients_on(exact_judge, device_judge.first_row("gradients_row", any_algorithm))
    conclude(device_judge.judge(any_algorithm, accelerator, judge))


@pytest.mark.control
@pytest.mark.parametrize("trainer", sorted(TRAINERS))
def test_trainer_is_exact_on_device(exact_judge, device_judge, trainer, accelerator):
    own = replace(exact_judge, make_recipe=library.TRAINERS.exact_recipe)
    conclude(device_judge.judge(trainer, accelerator, gradients_on(own, TRAINERS[trainer])))
