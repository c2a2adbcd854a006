"""Tells a library's clear refusal from a crash."""

import re

from rlconform.core.verdict import Facts, Judgement, Verdict

_NO_DETERMINISTIC_FORM = re.compile(r"(\S.*?) does not have a deterministic implementation")
_REFUSALS = {"ValueError", "NotImplementedError", "UnsupportedSpaceException", "AssertionError"}


def is_refusal(error: Facts) -> bool:
    """RLlib itself said no, in words, before anything ran."""
    return bool(
        error["stage"] == "build"
        and error["file"].startswith("ray/")
        and error["deliberate"]
        and not error["in_forward"]
        and error["type"] in _REFUSALS
        and len(error["message"].split()) >= 3
    )


def judge_error(error: Facts) -> Judgement:
    raised = f"{error['type']}: {error['message']}"
    details = {"raised at": f"{error['file']}:{error['line']}"}
    if found := _NO_DETERMINISTIC_FORM.search(error["message"]):
        return Judgement(
            Verdict.FAIL,
            f"The operation {found[1]} has no deterministic form, but every operation should.",
            cause="torch refuses it while deterministic algorithms are on.",
            fix="Replace the operation, or run it on a device where it is deterministic.",
            details=details,
        )
    if is_refusal(error):
        message = f"unsupported: the library refuses this, but should accept it. {raised}"
        return Judgement(Verdict.UNSUPPORTED, message, details=details)
    message = f"crash: the {error['stage']} raises an error, but should work. {raised}"
    return Judgement(Verdict.CRASH, message, details=details)


def out_of_time(name: str, *, trained: bool) -> Judgement:
    """For a training that our own limit ended. One that got nowhere may hang, and so is red."""
    fix = "On a slow machine, raise --rl-timeout."
    if trained:
        message = "rlconform's time limit ended the training before there was enough to judge"
        return Judgement(Verdict.NOT_RUN, message, fix=fix, needs="time")
    message = f"{name} made no update within rlconform's time limit, but should have trained."
    return Judgement(Verdict.TIMEOUT, message, fix=fix)
