"""A checkpoint restores on its own device, and moves between a device and the CPU.

The restored algorithm trains on, which fails unless its optimizers' state is with its weights.
"""

import pytest

from rlconform.core.verdict import conclude
from rlconform.libraries.interface import checkpoint_recipe
from rlconform.libraries.torch import library
from rlconform.questions.checkpoints.jobs import MOVES
from rlconform.questions.devices import ACCELERATORS

pytestmark = [
    pytest.mark.parametrize("move", MOVES),
    pytest.mark.parametrize("accelerator", ACCELERATORS),
]


def test_restores_on_device(checkpoint_judge, device_judge, any_algorithm, move, accelerator):
    row = device_judge.first_row("restore_row", any_algorithm)
    plan = checkpoint_recipe(checkpoint_judge.probes.target, row)
    judge = checkpoint_judge.moving(any_algorithm, plan, move)
    conclude(device_judge.judge(any_algorithm, accelerator, judge))


@pytest.mark.control
@pytest.mark.parametrize("trainer", ["A2C", "PPO", "DQN", "DDPG", "TD3", "SAC"])
def test_trainer_restores_on_device(checkpoint_judge, device_judge, trainer, move, accelerator):
    plan = library.checkpoint_recipe(checkpoint_judge.probes.target, trainer)
    judge = checkpoint_judge.moving(trainer, plan, move)
    conclude(device_judge.judge(trainer, accelerator, judge, is_slow=True))
