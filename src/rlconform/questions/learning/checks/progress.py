"""Judges a training that did not get far enough to show what it learns."""

from rlconform.core.raised import nan_in_weights, out_of_time
from rlconform.core.verdict import Judgement, Verdict
from rlconform.probe.protocol.learning import Progress


def unfinished(name: str, facts: Progress) -> Judgement | None:
    if stall := facts.get("stall"):
        first, last = stall["lines"]
        return Judgement(
            Verdict.TIMEOUT,
            f"{name} hangs in its training step, but should return.",
            cause=f"{stall['function']}() goes round in a loop: {stall['seconds']:g} seconds of "
            "processor time brought no step and no result.",
            details={"loops at": f"{stall['file']}, lines {first} to {last}"},
            code="hangs",
            evidence=f"{stall['file']}:{stall['function']}",
        )
    if weight := facts.get("nan_in"):
        return nan_in_weights(name, weight)
    return out_of_time(name, trained=facts["steps"] > 0) if facts["cut_short"] else None


def learns_nothing(name: str, facts: Progress, state: str) -> Judgement:
    return Judgement(
        Verdict.FAIL,
        f"{name} has learnt nothing after {facts['steps']} steps, but should have: {state}.",
        fix="Check that the loss depends on the reward, and that its gradient reaches the weights.",
        code="does-not-learn",
    )


def unsettled(name: str, facts: Progress, state: str) -> Judgement:
    message = f"{name} has not settled after {facts['steps']} steps, so it is not judged: {state}"
    return Judgement(Verdict.NOT_RUN, message, needs="settled", code="not-settled")
