"""Every algorithm, restored in a new process, is what it was when it was saved.

The rows come from fixtures/checkpoints.
"""

from rlconform.core.verdict import conclude
from rlconform.libraries.interface import checkpoint_recipe
from rlconform.questions.learning.jobs import require_nightly


def test_restore_keeps(checkpoint_judge, restore_row, pytestconfig):
    plan = checkpoint_recipe(checkpoint_judge.probes.target, restore_row)
    require_nightly(pytestconfig.option.rl_nightly or not restore_row.nightly)
    conclude(
        checkpoint_judge.keeps(
            restore_row.algorithm, plan, restore_row.method, restore_row.question
        )
    )


def test_policy_acts_alone(checkpoint_judge, policy_row):
    plan = checkpoint_recipe(checkpoint_judge.probes.target, policy_row)
    conclude(checkpoint_judge.acts_standalone(policy_row.algorithm, plan))
