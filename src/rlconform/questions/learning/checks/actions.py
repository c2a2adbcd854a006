"""Judges the actions that an environment is given once an algorithm has learnt."""

import math
from collections.abc import Sequence
from statistics import fmean

from rlconform.core.verdict import Judgement, Verdict
from rlconform.probe.protocol.learning import (
    ACTION_TOLERANCE,
    FORGOTTEN,
    LEARNT_SHARE,
    REMEMBERED,
    SEEN,
    Actions,
    Habit,
    Lesson,
)
from rlconform.questions.learning.checks.progress import learns_nothing, unfinished, unsettled

#: The policy has settled on an action once that has this share of its steps.
_FIRM_SHARE = 0.6
#: The best action is avoided if its share is below this, which is half of what chance gives.
_AVOIDED = 0.17
#: A guess is right half the time. This lies over five standard deviations above that.
_MORE_THAN_CHANCE = 0.72
#: A policy is at chance while it has made up less than this part of the way to the best actions.
#: In one measurement, that is three standard deviations of a guess.
_AT_CHANCE = 0.18
_STOOD_STILL = "no weight has moved"


def _near(one: Sequence[float], other: Sequence[float]) -> bool:
    return all(abs(a - b) <= ACTION_TOLERANCE for a, b in zip(one, other, strict=True))


def _learnt(habit: Habit, env: Lesson) -> bool:
    if "box" in env["actions"]:
        return _near(habit["usual"], habit["best"])
    return habit["best_share"] >= LEARNT_SHARE


def _at_chance(habits: Sequence[Habit], env: Lesson) -> bool:
    """Whether it does no better than the best policy that takes one action for every cue."""

    def miss(action: Sequence[float], habit: Habit) -> float:
        return fmean(abs(a - b) for a, b in zip(action, habit["best"], strict=True))

    if "box" in env["actions"]:
        missed = fmean(miss(habit["usual"], habit) for habit in habits)
        blind = min(fmean(miss(one["best"], habit) for habit in habits) for one in habits)
    else:
        missed = 1 - fmean(habit["best_share"] for habit in habits)
        blind = min(fmean(one["best"] != habit["best"] for habit in habits) for one in habits)
    return missed >= (1 - _AT_CHANCE) * blind


def _written(action: Sequence[float], env: Lesson) -> str:
    if "box" in env["actions"]:
        return " and ".join(f"{part:.0%}" for part in action) + " of its range"
    return ", ".join(f"{part:g}" for part in action)


def _shares(habits: Sequence[Habit], env: Lesson) -> str:
    if "box" in env["actions"]:
        return "; ".join(f"{h['situation']}: {_written(h['usual'], env)}" for h in habits)
    return ", ".join(f"{h['best_share']:.0%} for {h['situation']}" for h in habits)


def _out_of_bounds(name: str, facts: Actions) -> Judgement | None:
    if not facts["outside"]:
        return None
    return Judgement(
        Verdict.FAIL,
        f"{name} gives the environment {facts['outside']}, but should stay in {facts['space']}: "
        "an action is not fitted to its bounds.",
        fix="Scale an action from both bounds of its space, and clip it.",
        code="action-outside-space",
    )


def _mistake(habits: Sequence[Habit], env: Lesson, facts: Actions) -> str:
    """The usual mistake that explains the actions. Empty if none does.

    A wrong action is no proof: a sound algorithm too may get stuck on one for a single cue.
    """

    def alike(part: slice) -> bool:
        """Whether situations whose names share these words all get the same action."""
        words = [(habit["situation"].split()[part], habit["usual"]) for habit in habits]
        return all(_near(a, b) for key, a in words for other, b in words if key == other)

    if env["actions"] == "box" and facts["within_unit"]:
        return "actions are not scaled from -1 and 1 to the bounds of the space"
    if not any(_near(habit["usual"], habit["best"]) for habit in habits):
        return "it never takes the best action, as if it were after the least reward"
    if alike(slice(0)):
        return "it takes one action whatever it observes"
    if env.get("shown") == "image_discrete" and (alike(slice(2)) or alike(slice(3, 5))):
        return f"it ignores the {'number' if alike(slice(2)) else 'image'} in its observation"
    return ""


def check_actions(name: str, env: Lesson, facts: Actions) -> Judgement:
    if early := _out_of_bounds(name, facts) or unfinished(name, facts):
        return early
    habits = facts["later"]
    if facts.get("weights_stood_still") or not habits:
        return learns_nothing(name, facts, _STOOD_STILL if habits else "it has taken no action")
    wrong = [habit for habit in habits if not _learnt(habit, env)]
    if len(habits) > 1 and not wrong:
        message = f"{name} learns the best action for each cue, within {facts['space']}"
        return Judgement(Verdict.PASS, f"{message}: {_shares(habits, env)}.")
    earlier = {habit["situation"]: habit["usual"] for habit in facts["earlier"]}
    firm = [
        habit
        for habit in wrong
        if habit["usual_share"] >= _FIRM_SHARE
        and not _near(habit["usual"], habit["best"])
        and _near(habit["usual"], earlier.get(habit["situation"], [math.inf] * len(habit["best"])))
    ]
    if env["actions"] == "discrete" and facts["earlier"]:  # the worse actions may tie
        avoided = all(habit["best_share"] < _AVOIDED for habit in [*facts["earlier"], *habits])
        firm = habits if avoided else firm
    if not firm or not (mistake := _mistake(habits, env, facts)):
        if _at_chance(habits, env):
            return learns_nothing(name, facts, f"it is at chance, with {_shares(habits, env)}")
        return unsettled(name, facts, _shares(habits, env))
    taken, best = (_written(action, env) for action in (firm[0]["usual"], firm[0]["best"]))
    return Judgement(
        Verdict.FAIL,
        f"{name}: the action for {firm[0]['situation']} is {taken}, but should be {best}: "
        f"{mistake}.",
        details={"best actions": _shares(habits, env)},
        code="wrong-action",
        evidence=mistake,
    )


def _share(habits: Sequence[Habit], when: str) -> float:
    """The best action's share. Both cues count alike, so one action for both scores a half."""
    shares = [habit["best_share"] for habit in habits if when in habit["situation"]]
    return sum(shares) / 2


def check_memory(name: str, env: Lesson, facts: Actions) -> Judgement:
    if early := _out_of_bounds(name, facts) or unfinished(name, facts):
        return early
    if facts.get("weights_stood_still"):
        return learns_nothing(name, facts, _STOOD_STILL)
    later, earlier = facts["later"], facts["earlier"]
    remembered, leaked = _share(later, REMEMBERED), _share(later, FORGOTTEN)
    if leaked > _MORE_THAN_CHANCE:
        return Judgement(
            Verdict.FAIL,
            f"{name} names the cue of the episode before in {leaked:.0%} of its tries, but should "
            "only guess: its memory lasts into the next episode.",
            fix="Reset the recurrent state whenever an episode begins.",
            code="memory-leaks",
        )
    asked = [habit for habit in later if FORGOTTEN not in habit["situation"]]
    if (len(asked), len(later)) == (4, 6) and all(_learnt(habit, env) for habit in asked):
        return Judgement(
            Verdict.PASS,
            f"{name} names a cue of the same episode in {remembered:.0%} of its tries, and one of "
            f"the episode before in {leaked:.0%}, which is chance.",
        )
    # The cue in view is the control: it shows that the training has had time to learn.
    if all(
        _share(habits, SEEN) > 0.9 and _share(habits, REMEMBERED) < 0.65
        for habits in (earlier, later)
    ):
        return Judgement(
            Verdict.FAIL,
            f"{name} names the cue of the step before in {remembered:.0%} of its tries, but should "
            "remember it: no memory is carried from step to step.",
            fix="Pass the recurrent state on to the next step, in acting and in learning.",
            code="memory-lost",
        )
    if _share(later, SEEN) < _MORE_THAN_CHANCE and remembered < _MORE_THAN_CHANCE:
        return learns_nothing(name, facts, f"it is at chance, with {_shares(later, env)}")
    return unsettled(name, facts, _shares(later, env))
