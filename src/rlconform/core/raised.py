"""Judges a run that did not finish: a library's clear refusal, a crash, or our own time limit."""

import re

from rlconform.core.verdict import Judgement, Verdict, make_code
from rlconform.probe.protocol import LIBRARIES, MISPLACED, Raised

_NO_DETERMINISTIC_FORM = re.compile(r"(\S.*?) does not have a deterministic implementation")
_REFUSALS = {"ValueError", "NotImplementedError", "UnsupportedSpaceException", "AssertionError"}


def is_refusal(error: Raised) -> bool:
    """Whether the library rejected the setup on purpose, with a message, while building it."""
    return bool(
        error["stage"] == "build"
        and error["file"].partition("/")[0] in LIBRARIES.values()
        and error["deliberate"]
        and not error["in_forward"]
        and error["type"] in _REFUSALS
        and len(error["message"].split()) >= 3
    )


def judge_error(error: Raised) -> Judgement:
    raised = f"{error['type']}: {error['message']}"
    details = {"raised at": f"{error['file']}:{error['line']}"}
    if found := _NO_DETERMINISTIC_FORM.search(error["message"]):
        return Judgement(
            Verdict.FAIL,
            f"The operation {found[1]} has no deterministic form, but every operation should.",
            cause="torch refuses it while deterministic algorithms are on.",
            fix="Replace the operation, or run it on a device where it is deterministic.",
            details=details,
            code="no-deterministic-form",
            evidence=found[1],
        )
    if re.search(MISPLACED, error["message"]):
        return Judgement(
            Verdict.FAIL,
            f"A tensor is in the wrong place, but should be with the others: {error['message']}",
            fix="Make a tensor with `device=other.device`, keep a constant with `register_buffer` "
            "and layers in an `nn.ModuleList`, and call `.cpu()` before `.numpy()`.",
            details=details,
            code="misplaced",
            evidence=details["raised at"],
        )
    if is_refusal(error):
        message = f"unsupported: the library refuses this, but should accept it. {raised}"
        return Judgement(
            Verdict.UNSUPPORTED, message, details=details, code="refused", evidence=raised
        )
    message = f"crash: the {error['stage']} raises an error, but should work. {raised}"
    code = make_code("raised", error["stage"])
    return Judgement(Verdict.CRASH, message, details=details, code=code, evidence=raised)


def nan_in_weights(name: str, weight: str) -> Judgement:
    return Judgement(
        Verdict.FAIL,
        f"Training leaves a NaN in {name}'s weight {weight}, but should leave numbers.",
        cause="The training has diverged. Such weights match any others that have, and never move.",
        fix="Look for a logarithm or a root of zero, a division by zero, or too large a step.",
        code="not-finite:weights",
        evidence=weight,
    )


def out_of_time(name: str, *, trained: bool) -> Judgement:
    """Judges a training that our time limit ended. With no update it may hang, and so is red."""
    fix = "On a slow machine, raise --rl-timeout."
    if trained:
        message = "rlconform's time limit ended the training before there was enough to judge"
        return Judgement(Verdict.NOT_RUN, message, fix=fix, needs="time", code="out-of-time")
    message = f"{name} made no update within rlconform's time limit, but should have trained."
    return Judgement(Verdict.TIMEOUT, message, fix=fix, code="out-of-time")
