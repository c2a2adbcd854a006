"""Our own trainers lose nothing, which shows that the checks pass sound code."""

import pytest

from rlconform.core.verdict import conclude
from rlconform.libraries.torch.library import checkpoint_recipe
from rlconform.questions.checkpoints.checks import QUESTIONS, REPLAY

pytestmark = [
    pytest.mark.control,
    pytest.mark.parametrize("trainer", ["A2C", "PPO", "DQN", "DDPG", "TD3", "SAC"]),
]


@pytest.mark.parametrize("question", [*QUESTIONS, REPLAY])
def test_trainer_restore_keeps(checkpoint_judge, trainer, question):
    plan = checkpoint_recipe(checkpoint_judge.probes.target, trainer)
    conclude(checkpoint_judge.keeps(trainer, plan, "restore", question))


def test_trainer_policy_acts_alone(checkpoint_judge, trainer):
    conclude(
        checkpoint_judge.acts_standalone(
            trainer, checkpoint_recipe(checkpoint_judge.probes.target, trainer)
        )
    )
