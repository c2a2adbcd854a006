"""The rows and recipes of the checkpoint suite for RLlib."""

from rlconform.core.tables import merged
from rlconform.libraries.rllib import recipes
from rlconform.probe.protocol import Recipe
from rlconform.probe.protocol.checkpoints import COEFFICIENTS, COUNTERS, REMOTE, REPLAY, WEIGHTS
from rlconform.questions.checkpoints import rows as checkpoint_book
from rlconform.questions.checkpoints.jobs import Repair, Trip
from rlconform.target.interpreter import Target

ARGUMENTS = tuple(checkpoint_book.READERS)
_REPAIRS = [
    Repair((COEFFICIENTS, COUNTERS), "remedies.learner_state.keep_learner_state"),
    Repair((REPLAY,), "remedies.restores.keep_replay_buffer"),
    Repair((WEIGHTS, COUNTERS), "remedies.restores.send_restored_weights", place=REMOTE),
]


def rows(target: Target, argument: str) -> dict[str, Trip]:
    if "adapter" not in target.rllib:
        return {}
    return checkpoint_book.READERS[argument](target.rllib["adapter"], recipes.algorithms(target))


def trip_recipe(target: Target, trip: Trip) -> Recipe:
    changes = trip.changes
    if "policies" in changes:
        several = recipes.multi_agent_recipe(target, trip.algorithm, "policy_each")
        return merged(several, changes)
    return recipes.recipe(target, trip.algorithm, **dict(changes))


def usual_way(target: Target) -> str:
    return checkpoint_book.book_of(target.rllib["adapter"])["usual_way"]


def repairs(target: Target) -> list[Repair]:
    return _REPAIRS if target.rllib["adapter"] == "modules" else []
