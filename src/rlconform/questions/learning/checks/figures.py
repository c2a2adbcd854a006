"""Judges the returns, lengths and counts that an algorithm reports."""

import math

from rlconform.core.verdict import Judgement, Verdict, make_code
from rlconform.probe.protocol.learning import COUNTED_SHARE, COUNTS, Figures
from rlconform.questions.learning.checks.progress import unfinished

_NEEDED = ("mean return", "steps")


def check_figures(name: str, facts: Figures, *, asynchronous: bool = False) -> Judgement:
    """The counts of an `asynchronous` algorithm may lag behind, since it samples as it reports."""
    if early := unfinished(name, facts):
        return early
    reported, given = facts["reported"], facts["given"]
    if missing := [figure for figure in _NEEDED if figure not in reported or figure not in given]:
        message = f"{name} reports no {missing[0]} after {facts['steps']} steps, but should."
        return Judgement(Verdict.FAIL, message, code="not-reported", evidence=missing[0])

    def agrees(figure: str) -> bool:
        if figure.startswith(COUNTS):
            # A sampler may take each environment's next step before it hands over its batch.
            lag = (1 - COUNTED_SHARE) * given[figure] if asynchronous else facts["streams"]
            return reported[figure] > 0 and 0 <= given[figure] - reported[figure] <= lag
        return math.isclose(reported[figure], given[figure], rel_tol=1e-5)

    compared = [figure for figure in given if figure in reported]
    if wrong := [figure for figure in compared if not agrees(figure)]:
        return Judgement(
            Verdict.FAIL,
            f"{name} reports {reported[wrong[0]]:g} for the {wrong[0]}, but should report "
            f"{given[wrong[0]]:g}, which the environment gave.",
            details={
                figure: f"{reported[figure]:g}, not {given[figure]:g}" for figure in wrong[1:]
            },
            code=make_code("wrong-figure", "+".join(sorted(wrong))),
        )
    lagging = f" Its counts may lag by {1 - COUNTED_SHARE:.0%}." * asynchronous
    message = f"{name} reports what the environment gave: {', '.join(compared)}.{lagging}"
    return Judgement(Verdict.PASS, message)
