"""Our own trainers lose nothing, which shows that the checks pass sound code."""

import pytest

from rlconform.core.verdict import conclude
from rlconform.libraries.torch.learning import checkpoint_recipe
from rlconform.questions.checkpoints.checks import QUESTIONS, REPLAY

pytestmark = [
    pytest.mark.control,
    pytest.mark.parametrize("trainer", ["A2C", "PPO", "DQN", "DDPG", "TD3", "SAC"]),
]


@pytest.mark.parametrize("question", [*QUESTIONS, REPLAY])
def test_trainer_restore_keeps(traveller, trainer, question):
    plan = checkpoint_recipe(traveller.lab.target, trainer)
    conclude(traveller.keeps(trainer, plan, "restore", question))


def test_trainer_policy_acts_alone(traveller, trainer):
    conclude(traveller.acts_alone(trainer, checkpoint_recipe(traveller.lab.target, trainer)))
