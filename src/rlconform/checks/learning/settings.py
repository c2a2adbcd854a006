"""Judges whether a setting takes effect. The control is the same training without it."""

from rlconform.checks.learning.progress import unfinished
from rlconform.core.verdict import Judgement, Verdict
from rlconform.probe.protocol.learning import Movement, Remark

#: The steps of a training. A scheduled learning rate reaches zero in the first third.
SETTING_STEPS = 192
#: So small that an optimizer's epsilon outweighs the gradient, and the weights all but stand still.
TINY_GRADIENT = 1e-14
_STILL = 0.001


def _no_evidence(name: str, control: Movement, changed: Movement) -> Judgement | None:
    if early := unfinished(name, control) or unfinished(name, changed):
        return early
    if control["late"] > 0:
        return None
    message = f"{name}'s weights stand still without the setting too, but should move."
    return Judgement(Verdict.FAIL, message, code="no-evidence")


def check_schedule(name: str, control: Movement, scheduled: Movement) -> Judgement:
    if early := _no_evidence(name, control, scheduled):
        return early
    if scheduled["late"] > _STILL * control["late"]:
        return Judgement(
            Verdict.FAIL,
            f"{name}'s weights move by {scheduled['late']:.2g} long after the scheduled learning "
            "rate has reached zero, but should stand still: the schedule does not reach the "
            "optimizer.",
            code="setting-ignored:schedule",
        )
    # A learner in a thread of its own may make its first update late.
    if control["early"] > 0 and not (scheduled["early"] > 0 or scheduled["middle"] > 0):
        message = f"{name}'s weights never move under a schedule, but should until it reaches zero."
        return Judgement(Verdict.FAIL, message, code="setting-ignored:schedule-start")
    return Judgement(Verdict.PASS, f"{name}'s weights move until its schedule reaches zero.")


def check_clipping(name: str, control: Movement, clipped: Movement) -> Judgement:
    if early := _no_evidence(name, control, clipped):
        return early
    share = clipped["late"] / control["late"]
    found = f"Clipped to {TINY_GRADIENT:g}, {name}'s weights move {share:.2g} times as far"
    if not share <= _STILL:
        message = f"{found}, but should all but stand still: the gradients are not clipped."
        return Judgement(Verdict.FAIL, message, code="setting-ignored:clipping")
    return Judgement(Verdict.PASS, f"{found}.")


def check_unknown_key(name: str, key: str, facts: Remark) -> Judgement:
    if facts["said"]:
        return Judgement(Verdict.PASS, f"{name} objects to the model key {key!r}.")
    return Judgement(
        Verdict.FAIL,
        f"{name} trains with the unknown model key {key!r}, but should refuse it or warn.",
        code="setting-ignored:unknown-key",
    )
