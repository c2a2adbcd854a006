"""Judges what a restore from a checkpoint has lost."""

import math

from rlconform.core.raised import out_of_time
from rlconform.core.verdict import Judgement, Verdict, make_code
from rlconform.probe.protocol.checkpoints import (
    COEFFICIENTS,
    COUNTERS,
    REPLAY,
    WEIGHTS,
    Acted,
    Loss,
    Restored,
    Saved,
)

#: The question that behaviour answers, beside the parts of the state.
UPDATE = "next_update"
QUESTIONS = (WEIGHTS, COEFFICIENTS, COUNTERS, UPDATE)
PARTS = {
    WEIGHTS: "weights, target networks and optimizer moments",
    COEFFICIENTS: "coefficients, schedules and filters",
    COUNTERS: "counters",
    REPLAY: "stored experience",
}
_FIX = "Save it with the checkpoint, and set it again after the restore."


def describe(loss: Loss) -> str:
    more = f", and so for {loss['count'] - 1} more values beside it" * (loss["count"] > 1)
    effect = {True: "; that changes the next update", False: "", None: ""}[loss["changes_update"]]
    return f"{loss['restored']}, but should be {loss['saved']}{more}{effect}"


def _untrained(name: str, saved: Saved) -> Judgement | None:
    if saved["cut_short"]:
        return out_of_time(name, trained=saved["trained"])
    if saved["trained"]:
        return None
    message = f"{name}'s weights never moved before the save, but should have."
    return Judgement(Verdict.FAIL, message, code="no-evidence")


def check_restored(name: str, facts: Restored, question: str) -> Judgement:
    """`question` is a part of the state, or UPDATE."""
    if early := _untrained(name, facts["saved"]):
        return early
    if question == UPDATE:
        return _next_update(name, facts)
    if lost := [loss for loss in facts["lost"] if loss["part"] == question]:
        first, *others = sorted(lost, key=lambda loss: not loss["changes_update"])
        return Judgement(
            Verdict.FAIL,
            f"{name}: after a restore, {first['path']} is {describe(first)}.",
            fix=_FIX,
            details={
                f"also ({n})": f"{o['path']} is {describe(o)}" for n, o in enumerate(others, 1)
            },
            code=make_code("lost", question),
            evidence=" ".join(sorted(loss["path"] for loss in lost)),
        )
    if not (count := facts["compared"].get(question, 0)):
        message = f"training changes none of {name}'s {PARTS[question]}, so none can be lost"
        return Judgement(Verdict.NOT_RUN, message, needs="state", code="no-evidence")
    return Judgement(Verdict.PASS, f"{name} keeps its {PARTS[question]}: {count} values compared.")


def _next_update(name: str, facts: Restored) -> Judgement:
    update = facts["update"]
    if problem := update.get("problem"):
        message = f"{name}'s next update cannot be compared: {problem}"
        return Judgement(Verdict.NOT_RUN, message, needs="update", code="no-evidence")
    if not update["differs"]:
        return Judgement(Verdict.PASS, f"{name}'s next update is the same, bit for bit.")
    needed = [loss["path"] for loss in facts["lost"] if loss["changes_update"]]
    suspects = needed or [loss["path"] for loss in facts["lost"]]
    if update["mended"]:
        cause = f"Confirmed: it is the same once {' and '.join(suspects)} are put back."
    elif suspects:
        cause = f"Not confirmed. These are lost: {', '.join(suspects)}."
    else:
        cause = "Unknown: every number that the walk found is the same."
    return Judgement(
        Verdict.FAIL,
        f"{name}'s next update differs after a restore, but should be the same, bit for bit.",
        cause=cause.replace(" are put", " is put") if len(suspects) == 1 else cause,
        fix=_FIX,
        details={"first difference": update["differs"]},
        code=make_code("update-differs", "confirmed" if update["mended"] else "unconfirmed"),
        evidence=" ".join(sorted(suspects)),
    )


def check_acts_alone(name: str, saved: Saved, facts: Acted) -> Judgement:
    if early := _untrained(name, saved):
        return early
    if problem := facts.get("problem"):
        message = f"{name}'s policy is not tried alone: {problem}"
        return Judgement(Verdict.NOT_RUN, message, needs="runner", code="no-evidence")
    for step, (there, alone) in enumerate(zip(facts["by_runner"], facts["alone"], strict=True), 1):
        pairs = zip(there, alone, strict=False)
        if len(there) != len(alone) or not all(math.isclose(*p, abs_tol=1e-5) for p in pairs):
            return Judgement(
                Verdict.FAIL,
                f"{name}'s policy, loaded alone, takes {alone} at step {step}, but should take "
                f"{there}, as the env runner did.",
                fix="Load the policy's filters and connectors with it.",
                code="acts-otherwise",
            )
    if len({tuple(action) for action in facts["alone"]}) < 2:
        message = f"{name}'s policy takes one action throughout, which shows too little"
        return Judgement(Verdict.NOT_RUN, message, needs="actions", code="no-evidence")
    steps = len(facts["alone"])
    return Judgement(
        Verdict.PASS, f"{name}'s policy, loaded alone, takes the same {steps} actions."
    )
