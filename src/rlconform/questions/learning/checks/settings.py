"""Judges whether a setting takes effect. The control is the same training without it."""

import math

from rlconform.core.verdict import Judgement, Verdict
from rlconform.probe.protocol.learning import Movement, Remark
from rlconform.questions.learning.checks.progress import unfinished

#: The steps of a training. A scheduled learning rate reaches zero in the first third.
SETTING_STEPS = 192
#: So small that an optimizer's epsilon outweighs the gradient, and the weights all but stand still.
TINY_GRADIENT = 1e-14
_STILL = 0.001


def _no_evidence(name: str, control: Movement, changed: Movement) -> Judgement | None:
    if early := unfinished(name, control) or unfinished(name, changed):
        return early
    if not all(math.isfinite(moved["late"]) for moved in (control, changed)):
        message = f"{name}'s weights become infinite or NaN, but should stay finite."
        return Judgement(Verdict.FAIL, message, code="not-finite:weights")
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
    # A learner in another thread may make its first update late.
    if not (scheduled["early"] > 0 or scheduled["middle"] > 0):
        message = f"{name}'s weights never move under a schedule, but should until it reaches zero."
        code = "setting-ignored:schedule-start" if control["early"] > 0 else "no-evidence"
        return Judgement(Verdict.FAIL, message, code=code)
    return Judgement(Verdict.PASS, f"{name}'s weights move until its schedule reaches zero.")


def check_clipping(name: str, control: Movement, clipped: Movement) -> Judgement:
    if early := _no_evidence(name, control, clipped):
        return early
    if control.get("updates") and not clipped["updates"]:
        message = f"With clipping, no gradient reaches {name}'s optimizer, but a small one should."
        return Judgement(Verdict.FAIL, message, code="no-evidence")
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
