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
    ActionStats,
    Task,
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


def _learnt(stats: ActionStats, env: Task) -> bool:
    if "box" in env["actions"]:
        return _near(stats["usual"], stats["best"])
    return stats["best_share"] >= LEARNT_SHARE


def _at_chance(per_cue: Sequence[ActionStats], env: Task) -> bool:
    """Whether it does no better than the best policy that takes one action for every cue."""

    def miss(action: Sequence[float], stats: ActionStats) -> float:
        return fmean(abs(a - b) for a, b in zip(action, stats["best"], strict=True))

    if "box" in env["actions"]:
        missed = fmean(miss(stats["usual"], stats) for stats in per_cue)
        blind = min(fmean(miss(one["best"], stats) for stats in per_cue) for one in per_cue)
    else:
        missed = 1 - fmean(stats["best_share"] for stats in per_cue)
        blind = min(fmean(one["best"] != stats["best"] for stats in per_cue) for one in per_cue)
    return missed >= (1 - _AT_CHANCE) * blind


def _written(action: Sequence[float], env: Task) -> str:
    if "box" in env["actions"]:
        return " and ".join(f"{part:.0%}" for part in action) + " of its range"
    return ", ".join(f"{part:g}" for part in action)


def _shares(per_cue: Sequence[ActionStats], env: Task) -> str:
    if "box" in env["actions"]:
        return "; ".join(f"{s['situation']}: {_written(s['usual'], env)}" for s in per_cue)
    return ", ".join(f"{s['best_share']:.0%} for {s['situation']}" for s in per_cue)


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


def _mistake(per_cue: Sequence[ActionStats], env: Task, facts: Actions) -> str:
    """The usual mistake that explains the actions. Empty if none does.

    A wrong action is no proof: a sound algorithm too may get stuck on one for a single cue.
    """

    def alike(part: slice) -> bool:
        """Whether situations whose names share these words all get the same action."""
        words = [(stats["situation"].split()[part], stats["usual"]) for stats in per_cue]
        return all(_near(a, b) for key, a in words for other, b in words if key == other)

    if env["actions"] == "box" and facts["within_unit"]:
        return "actions are not scaled from -1 and 1 to the bounds of the space"
    if not any(_near(stats["usual"], stats["best"]) for stats in per_cue):
        return "it never takes the best action, as if it were after the least reward"
    if alike(slice(0)):
        return "it takes one action whatever it observes"
    if env.get("shown") == "image_discrete" and (alike(slice(2)) or alike(slice(3, 5))):
        return f"it ignores the {'number' if alike(slice(2)) else 'image'} in its observation"
    return ""


def check_actions(name: str, env: Task, facts: Actions) -> Judgement:
    if early := _out_of_bounds(name, facts) or unfinished(name, facts):
        return early
    per_cue = facts["later"]
    if facts.get("weights_stood_still") or not per_cue:
        return learns_nothing(name, facts, _STOOD_STILL if per_cue else "it has taken no action")
    wrong = [stats for stats in per_cue if not _learnt(stats, env)]
    if len(per_cue) > 1 and not wrong:
        message = f"{name} learns the best action for each cue, within {facts['space']}"
        return Judgement(Verdict.PASS, f"{message}: {_shares(per_cue, env)}.")
    earlier = {stats["situation"]: stats["usual"] for stats in facts["earlier"]}
    firm = [
        stats
        for stats in wrong
        if stats["usual_share"] >= _FIRM_SHARE
        and not _near(stats["usual"], stats["best"])
        and _near(stats["usual"], earlier.get(stats["situation"], [math.inf] * len(stats["best"])))
    ]
    if env["actions"] == "discrete" and facts["earlier"]:  # the worse actions may tie
        avoided = all(stats["best_share"] < _AVOIDED for stats in [*facts["earlier"], *per_cue])
        firm = per_cue if avoided else firm
    if not firm or not (mistake := _mistake(per_cue, env, facts)):
        if _at_chance(per_cue, env):
            return learns_nothing(name, facts, f"it is at chance, with {_shares(per_cue, env)}")
        return unsettled(name, facts, _shares(per_cue, env))
    taken, best = (_written(action, env) for action in (firm[0]["usual"], firm[0]["best"]))
    return Judgement(
        Verdict.FAIL,
        f"{name}: the action for {firm[0]['situation']} is {taken}, but should be {best}: "
        f"{mistake}.",
        details={"best actions": _shares(per_cue, env)},
        code="wrong-action",
        evidence=mistake,
    )


def _share(per_cue: Sequence[ActionStats], when: str) -> float:
    """The best action's share. Both cues count alike, so one action for both scores a half."""
    shares = [stats["best_share"] for stats in per_cue if when in stats["situation"]]
    return sum(shares) / 2


def check_memory(name: str, env: Task, facts: Actions) -> Judgement:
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
    asked = [stats for stats in later if FORGOTTEN not in stats["situation"]]
    if (len(asked), len(later)) == (4, 6) and all(_learnt(stats, env) for stats in asked):
        return Judgement(
            Verdict.PASS,
            f"{name} names a cue of the same episode in {remembered:.0%} of its tries, and one of "
            f"the episode before in {leaked:.0%}, which is chance.",
        )
    # The cue in view is the control: it shows that the training has had time to learn.
    if all(
        _share(per_cue, SEEN) > 0.9 and _share(per_cue, REMEMBERED) < 0.65
        for per_cue in (earlier, later)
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
