"""Judges the values that a critic has learnt on a walk."""

import itertools
import math
from collections.abc import Callable, Collection, Sequence

from rlconform.checks.learning.mistakes import MISTAKES, QUESTIONS, Place, right_values
from rlconform.checks.learning.progress import unfinished, unsettled
from rlconform.core.verdict import Judgement, Verdict, make_code
from rlconform.probe.protocol.learning import VALUE_TOLERANCE, Estimates, Lesson, Move, Values

#: Values have settled if they moved by less than this part of their whole way, between two spells.
_SETTLED = 0.06
#: A value is still on its way if it made up this part of its error between two spells.
_CLOSING_IN = 0.1


def check_values(name: str, lesson: Lesson, facts: Values, question: str) -> Judgement:
    if early := unfinished(name, facts):
        return early
    walks = [lesson["moves"], *([lesson["second"]["moves"]] if "second" in lesson else [])]
    names = [name] if len(walks) == 1 else [f"{name}'s first agent", f"{name}'s second agent"]
    found = [
        _judge(who, moves, estimates, facts, question)
        for who, moves, estimates in zip(names, walks, facts["agents"], strict=True)
    ]
    worst = max(found, key=lambda one: (one.verdict.is_red, one.verdict is Verdict.NOT_RUN))
    if worst.verdict is not Verdict.PASS:
        return worst
    return Judgement(Verdict.PASS, " ".join(one.message for one in found))


def _listed(values: dict[str, float], states: Collection[str]) -> str:
    return ", ".join(f"V({state}) = {round(values[state], 2) + 0:.2f}" for state in states)


def _judge(
    name: str, moves: Sequence[Move], estimates: Estimates, facts: Values, question: str
) -> Judgement:
    learnt, asked = estimates["later"], QUESTIONS[question]
    right = right_values(moves, estimates["bonus"])

    def is_wrong(state: str, spell: dict[str, float] = learnt) -> bool:
        return not abs(spell[state] - right[state]) <= VALUE_TOLERANCE

    def fits(rule: Callable[[Place], float], states: Collection[str]) -> bool:
        places = (Place(moves, index, learnt, estimates["bonus"]) for index in range(len(moves)))
        return all(
            abs(rule(place) - learnt[place.move()["state"]]) <= VALUE_TOLERANCE / 2
            for place in places
            if place.move()["state"] in states
        )

    def failure(kind: str, state: str, mistake: str, fix: str = "") -> Judgement:
        found, wanted = (round(values[state], 2) + 0 for values in (learnt, right))
        return Judgement(
            Verdict.FAIL,
            f"{name}: V({state}) is {found:.2f}, but should be {wanted:.2f}: {mistake}.",
            fix=fix,
            details={"learnt": _listed(learnt, learnt), "right": _listed(right, learnt)},
            code=make_code(kind, question.replace("_", "-")),
            evidence=mistake,
        )

    def resting_on(what: str) -> Judgement:
        message = f"{name}'s values rest on another fault, so they are not judged: {what}"
        return Judgement(Verdict.NOT_RUN, message, needs="right values", code="no-evidence")

    if not all(map(math.isfinite, learnt.values())):
        return failure("wrong-value", asked[0], "the training has diverged")
    if estimates["earlier"] == learnt and _distance(learnt, estimates["initial"]) < 1e-6:
        return failure("no-evidence", asked[0], "the critic was never trained")
    # An untrained state may have the right value by chance.
    if untrained := [state for state in asked if state in estimates["untrained"]]:
        skipped = f"no update ever trains {' or '.join(untrained)}"
        return failure("untrained", untrained[0], skipped, "Sample every step of an episode.")
    wrong = [state for state in asked if is_wrong(state)]
    if not wrong and not any(is_wrong(state, estimates["earlier"]) for state in asked):
        return Judgement(Verdict.PASS, f"{name} learns {_listed(learnt, asked)}.")
    if estimates["untrained"]:
        return resting_on(f"no update ever trains {' or '.join(estimates['untrained'])}")
    # A wrong value that has stayed wrong, and that a mistake explains, need not stand still.
    if lasting := [state for state in wrong if is_wrong(state, estimates["earlier"])]:
        errors = {state: abs(learnt[state] - right[state]) for state in lasting}
        state = next(state for state in lasting if errors[state] > 0.6 * max(errors.values()))
        others_right = not any(is_wrong(other) for other in learnt if other not in asked)
        settled = _settled(estimates)
        for mistake in MISTAKES if settled or (others_right and len(learnt) > len(asked)) else ():
            if mistake.question == question and fits(mistake.target, learnt):
                return failure("wrong-value", state, mistake.text, mistake.fix)
        if settled:
            for mistake in MISTAKES:
                if fits(mistake.target, learnt):
                    return resting_on(mistake.text)
            if fits(lambda place: place.target, asked) and not others_right:
                return resting_on("the values that they bootstrap from are wrong")
            for states, mistake in itertools.product((asked, [state]), MISTAKES):
                if mistake.question == question and fits(mistake.target, states):
                    return failure("wrong-value", state, mistake.text, mistake.fix)
            earlier_error = abs(estimates["earlier"][state] - right[state])
            if errors[state] > (1 - _CLOSING_IN) * earlier_error:
                return failure("wrong-value", state, "none of the usual mistakes leads to this")
    course = f"{_listed(estimates['earlier'], asked)}, and later {_listed(learnt, asked)}"
    return unsettled(name, facts, course)


def _distance(one: dict[str, float], other: dict[str, float]) -> float:
    return math.dist(one.values(), other.values())


def _settled(estimates: Estimates) -> bool:
    later = estimates["later"]
    moved, travelled = (
        _distance(later, estimates["earlier"]),
        _distance(later, estimates["initial"]),
    )
    return moved <= _SETTLED * travelled
