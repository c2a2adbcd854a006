"""Does the environment get actions of its space, and the learner the observations as they were?"""

import math

from rlconform.questions.audit.result import Checked, NotChecked, Problem, Result
from rlconform.questions.audit.runs import Fact, Facts

_COPY = (
    "Copy the observation when you get it, as with `obs.copy()`, or have the environment return "
    "a new array each time. Store it before the variable moves on to the next one."
)
#: The chance, at most, that a sound learner misses every first observation when that is reported.
_CHANCE = 1e-3
_NO_ENVIRONMENT = NotChecked("no environment of Gymnasium or Gym takes a step")


def _users_line(at: Fact | None) -> Fact | None:
    """Leaves out the library's line where the user's is known, since the fault is not there."""
    return {**at, "inside": None} if at and at["file"] else at


def check_actions(facts: Facts) -> Result:
    if not facts.environment_steps:
        return _NO_ENVIRONMENT
    if not (facts.of("actions checked") or facts.of("action outside")):
        return NotChecked("the actions cannot be read as numbers in the shape of their space")
    problems = []
    for one in facts.of("action outside")[:1]:
        learner = facts.of("watched")[0]["process"]
        at = one["at"]
        if one["process"] != learner:  # a subprocess does not know the line that chose its action
            stepped = [fact for fact in facts.of("stepped") if fact["process"] == learner]
            at = [*stepped, *facts.of("first update"), one][0]["at"]
        problems.append(
            Problem(
                f"{one['environment']} gets the action {one['problem']}.",
                _users_line(at),
                "Bring the action into the space before the step, as with "
                "`np.clip(action, space.low, space.high)` or `gymnasium.wrappers.ClipAction`. "
                "A policy gradient should still store the action as it was sampled.",
            )
        )
    return Checked(f"{facts.environment_steps:,} actions", problems)


def _misses_first_observations(coverage: list[Fact], changed: bool) -> bool:
    """A learner that stores each observation one step late never trains on an episode's first."""
    if any(one["first_trained"] for one in coverage):
        return False
    chance = math.prod(
        (1 - one["later_trained"] / (one["later"] + 1)) ** one["first"] for one in coverage
    )
    return chance < _CHANCE and (changed or any(one["final_trained"] for one in coverage))


def _repeats_rows(batch: Fact | None) -> bool:
    if not batch or batch["shown_distinct"] < 0.9 * batch["shown"]:
        return False
    return 4 * batch["distinct"] <= min(batch["rows"], batch["shown"])


def check_observations(facts: Facts) -> Result:
    learner = facts.of("watched")[0]["process"]
    shown = next(one for one in facts.of("observations") if one["process"] == learner)
    if not shown["count"]:
        return NotChecked("the learner's process steps no environment of Gymnasium or Gym itself")
    batches: Fact = next(iter(facts.of("batches")), {"first": None, "coverage": []})
    message, at = "", batches.get("at")
    if stored := shown["stored"]:
        at = stored["at"]
        message = (
            f"one observation is stored {stored['holders']} times and overwritten in place, so all "
            "those entries show the latest step, but each should keep its own."
        )
    elif _repeats_rows(batch := batches["first"]):
        message = (
            f"the {batch['rows']} rows of the first update hold only {batch['distinct']} of the "
            f"{batch['shown']} observations so far, but each step should keep its own."
        )
    elif _misses_first_observations(batches["coverage"], shown["changed"]):
        message = (
            "the loss is computed on the observation that follows each action, and never on an "
            "episode's first, but should be on the one that the action was chosen for."
        )
    elif shown["changed"] and not any(one["first_trained"] for one in batches["coverage"]):
        return NotChecked("observations change in place, and the update's rows cannot be traced")
    problems = [Problem(message, _users_line(at), _COPY)] if message else []
    return Checked(f"{shown['count']:,} observations", problems)
