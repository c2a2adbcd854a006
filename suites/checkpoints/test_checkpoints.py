"""Every algorithm, restored in a new process, is what it was when it was saved.

The rows come from fixtures/checkpoints.
"""

from rlconform.core.verdict import conclude
from rlconform.libraries.interface import trip_recipe
from rlconform.questions.learning.jobs import require_nightly


def test_restore_keeps(traveller, round_trip, pytestconfig):
    plan = trip_recipe(traveller.lab.target, round_trip)
    require_nightly(pytestconfig.option.rl_nightly or not round_trip.nightly)
    conclude(traveller.keeps(round_trip.algorithm, plan, round_trip.way, round_trip.question))


def test_policy_acts_alone(traveller, lone_policy):
    plan = trip_recipe(traveller.lab.target, lone_policy)
    conclude(traveller.acts_alone(lone_policy.algorithm, plan))
