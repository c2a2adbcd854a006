"""Judges what a restore from a checkpoint has lost."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rlconform.core.raised import nan_in_weights, out_of_time
from rlconform.core.verdict import Judgement, Verdict, make_code
from rlconform.libraries.wording import Wording, wording_of
from rlconform.probe.protocol.checkpoints import (
    COEFFICIENTS,
    COUNTERS,
    FROZEN,
    REPLAY,
    UNOPTIMISED,
    WEIGHTS,
    Acted,
    Loss,
    Restored,
    Saved,
)

#: Whether the next update is the same. Each other question is about one part of the state.
UPDATE = "next_update"
QUESTIONS = (WEIGHTS, COEFFICIENTS, COUNTERS, UPDATE)
#: The `needs` of a case whose policy takes one action throughout.
VARIED_ACTIONS = "actions"
PARTS = {
    WEIGHTS: "weights, target networks and optimizer moments",
    COEFFICIENTS: "coefficients, schedules and filters",
    COUNTERS: "counters",
    REPLAY: "stored experience",
}
_CAUSES = {UNOPTIMISED: "The restored optimizer no longer owns these weights: it holds others."}
_UNFREEZE = "Copy the saved numbers into the tensor that is there, so that it keeps its gradient."


def describe(loss: Loss) -> str:
    more = f", and so for {loss['count'] - 1} more values beside it" * (loss["count"] > 1)
    effect = "; that changes the next update" if loss["changes_update"] else ""
    return f"{loss['restored']}, but should be {loss['saved']}{more}{effect}"


def _untrained(name: str, saved: Saved) -> Judgement | None:
    if weight := saved.get("nan_in"):
        return nan_in_weights(name, weight)
    if saved["cut_short"]:
        return out_of_time(name, trained=saved["trained"])
    if saved["trained"]:
        return None
    message = f"{name}'s weights never moved before the save, but should have."
    return Judgement(Verdict.FAIL, message, code="no-evidence")


def _is_untrainable(loss: Loss) -> bool:
    return loss["restored"] in (FROZEN, UNOPTIMISED)


def _wording(facts: Restored) -> Wording:
    return wording_of(facts["saved"].get("library", ""))


def _worst_first(lost: Sequence[Loss]) -> list[Loss]:
    return sorted(lost, key=lambda loss: (not loss["changes_update"], not _is_untrainable(loss)))


def _lost(name: str, facts: Restored, loss: Loss) -> Judgement:
    wording = _wording(facts)
    fixes = {FROZEN: _UNFREEZE, UNOPTIMISED: wording.save_with_optimizer}
    return Judgement(
        Verdict.FAIL,
        f"{name}: after a restore, {loss['path']} is {describe(loss)}.",
        cause=_CAUSES.get(loss["restored"], ""),
        fix=fixes.get(loss["restored"], wording.save_it),
        code=make_code("no-longer-trained" if _is_untrainable(loss) else "lost", loss["part"]),
    )


def _each_path(name: str, facts: Restored, loss: Loss, code: str = "") -> Iterator[Judgement]:
    """One symptom for each value, so that an expectation for one value explains no other."""
    found = _lost(name, facts, loss)
    found = replace(found, code=code) if code and not _is_untrainable(loss) else found
    for path in [loss["path"], *facts.get("lost_with", {}).get(loss["path"], ())]:
        message = f"{name}: after a restore, {path} is not as it was saved, but should be."
        yield replace(
            found,
            message=found.message if path == loss["path"] else message,
            evidence=path + ":rounded" * (path in facts.get("rounded", ())),
        )


def check_restored(name: str, facts: Restored, question: str) -> Judgement:
    """`question` is a part of the state, or UPDATE."""
    if early := _untrained(name, facts["saved"]):
        return early
    if question == UPDATE:
        found = _next_update(name, facts)
        if facts.get("without_experience"):
            return _cannot_resume(name, facts).beside([found])
        return found
    if lost := _worst_first([loss for loss in facts["lost"] if loss["part"] == question]):
        first, *others = lost
        return replace(
            _lost(name, facts, first),
            details={
                f"also ({n})": f"{o['path']} is {describe(o)}" for n, o in enumerate(others, 1)
            },
            evidence=" ".join(sorted(loss["path"] for loss in lost)),
            symptoms=[symptom for loss in lost for symptom in _each_path(name, facts, loss)],
        )
    if not (count := facts["compared"].get(question, 0)):
        message = f"training changes none of {name}'s {PARTS[question]}, so none can be lost"
        return Judgement(Verdict.NOT_RUN, message, needs="state", code="no-evidence")
    message = f"{name} keeps its {PARTS[question]}: {count} values compared."
    left_out = ", ".join(facts["saved"].get("not_compared", ()))
    notes = {"notes": f"not compared after a restore: {left_out}"} if left_out else {}
    return Judgement(Verdict.PASS, message, details=notes)


def _cannot_resume(name: str, facts: Restored) -> Judgement:
    return Judgement(
        Verdict.FAIL,
        f"{name} raises an error when it trains on after a restore, but should go on. "
        + facts["without_experience"],
        cause="Confirmed: it needs its replay buffer, which the checkpoint leaves out. With the "
        "buffer loaded, it trains on.",
        fix=_wording(facts).save_experience,
        code=make_code("lost", REPLAY),
        evidence=facts["without_experience"],
    )


def _next_update(name: str, facts: Restored) -> Judgement:
    update = facts["update"]
    if problem := update.get("problem"):
        message = f"{name}'s next update cannot be compared: {problem}"
        return Judgement(Verdict.NOT_RUN, message, needs="update", code="no-evidence")
    if not update["differs"]:
        return Judgement(Verdict.PASS, f"{name}'s next update is the same, bit for bit.")
    lost = _worst_first(facts["lost"])
    suspects = [loss for loss in lost if loss["changes_update"]] or lost
    paths = [loss["path"] for loss in suspects]
    if update["mended"] and paths:
        verb = "is" if len(paths) == 1 else "are"
        cause = f"Confirmed: it is the same once {' and '.join(paths)} {verb} put back."
    elif suspects and suspects[0]["changes_update"]:
        cause = f"{paths[0]} is {describe(suspects[0])}. It is not confirmed that this is all."
    elif suspects:
        cause = f"Not confirmed. These are lost: {', '.join(paths)}."
    else:
        cause = "Unknown: every number that the walk found is the same."
    found = Judgement(
        Verdict.FAIL,
        f"{name}'s next update differs after a restore, but should be the same, bit for bit.",
        cause=cause,
        fix=_lost(name, facts, suspects[0]).fix if suspects else _wording(facts).save_it,
        details={"first difference": update["differs"]},
        code=make_code("update-differs", "confirmed" if update["mended"] else "unconfirmed"),
        evidence=" ".join(sorted(paths)),
    )
    symptoms = [
        replace(found, cause=symptom.message, code=symptom.code, evidence=symptom.evidence)
        for loss in suspects
        for symptom in _each_path(name, facts, loss, found.code)
    ]
    return replace(found, symptoms=symptoms)


def check_standalone_policy(name: str, saved: Saved, facts: Acted) -> Judgement:
    if early := _untrained(name, saved):
        return early
    if problem := facts.get("problem"):
        message = f"{name}'s policy is not tried alone: {problem}"
        return Judgement(Verdict.NOT_RUN, message, needs="runner", code="no-evidence")
    for step, (there, loaded) in enumerate(zip(facts["by_runner"], facts["alone"], strict=True), 1):
        pairs = zip(there, loaded, strict=False)
        if len(there) != len(loaded) or not all(math.isclose(*p, abs_tol=1e-5) for p in pairs):
            return Judgement(
                Verdict.FAIL,
                f"{name}'s policy, loaded alone, takes {loaded} at step {step}, but should take "
                f"{there}, as it did before the save.",
                fix="Load with it all that prepares its observations, such as running statistics.",
                code="acts-otherwise",
            )
    if len({tuple(action) for action in facts["alone"]}) < 2:
        message = f"{name}'s policy takes one action throughout, which shows too little"
        return Judgement(Verdict.NOT_RUN, message, needs=VARIED_ACTIONS, code="no-evidence")
    steps = len(facts["alone"])
    return Judgement(
        Verdict.PASS, f"{name}'s policy, loaded alone, takes the same {steps} actions."
    )
