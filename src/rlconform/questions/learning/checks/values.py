"""Judges the values that a critic has learnt on a walk."""

import math
from collections.abc import Callable, Collection, Sequence

from rlconform.core.verdict import Judgement, Verdict, make_code
from rlconform.probe.protocol.learning import VALUE_TOLERANCE, Estimates, Move, Task, Values
from rlconform.questions.learning.checks.mistakes import (
    FIXES,
    MISTAKES,
    QUESTIONS,
    Mistake,
    Place,
    right_values,
)
from rlconform.questions.learning.checks.progress import learns_nothing, unfinished, unsettled

#: Values have settled if they last moved by less than this part of their total change.
_SETTLED = 0.06
#: A value is still on its way if it made up this part of its error between two measurements.
_CLOSING_IN = 0.1
#: A critic has learnt nothing if its whole training made up less than this part of its error.
_LEARNT_NOTHING = 0.1
#: A mistake is ruled out by one that fits this many times as closely, rounding aside.
_CLOSER, _ROUNDING = 3, 0.005
_FROZEN = "the target network is never updated"


def check_values(name: str, environment: Task, facts: Values, question: str) -> Judgement:
    if early := unfinished(name, facts):
        return early
    names, walks = [name], [environment["moves"]]
    if "second" in environment:
        names = [f"{name}'s first agent", f"{name}'s second agent"]
        walks.append(environment["second"]["moves"])
    found = [
        _judge(who, moves, estimates, facts, question)
        for who, moves, estimates in zip(names, walks, facts["agents"], strict=True)
    ]
    worst = max(found, key=lambda one: (one.verdict.is_red, one.verdict is Verdict.NOT_RUN))
    if worst.verdict is not Verdict.PASS:
        return worst.beside(found)
    return Judgement(Verdict.PASS, " ".join(one.message for one in found))


def _shown(value: float) -> str:
    return f"{round(value, 2) + 0:.2f}"  # adding zero turns -0.00 into 0.00


def _listed(values: dict[str, float], states: Collection[str]) -> str:
    return ", ".join(f"V({state}) = {_shown(values[state])}" for state in states)


def _judge(
    name: str, moves: Sequence[Move], estimates: Estimates, facts: Values, question: str
) -> Judgement:
    learnt, asked = estimates["later"], QUESTIONS[question]
    right = right_values(moves, estimates["bonus"])

    def is_wrong(state: str, values: dict[str, float] = learnt) -> bool:
        return not abs(values[state] - right[state]) <= VALUE_TOLERANCE

    def misfit(rule: Callable[[Place], float], states: Collection[str]) -> float:
        """The largest gap between a learnt value and the target that the rule gives it."""
        places = (Place(moves, index, learnt, estimates["bonus"]) for index in range(len(moves)))
        return max(
            abs(rule(place) - learnt[place.move()["state"]])
            for place in places
            if place.move()["state"] in states
        )

    def fits(rule: Callable[[Place], float], states: Collection[str]) -> bool:
        return misfit(rule, states) <= VALUE_TOLERANCE / 2

    def fitting(states: Collection[str], about: Collection[str] = (question,)) -> list[Mistake]:
        found = [m for key in about for m in MISTAKES[key] if fits(m.target, states)]
        found = [mistake for mistake in found if not mistake.is_vague] or found
        best = min((misfit(mistake.target, states) for mistake in found), default=0)
        return [m for m in found if misfit(m.target, states) <= _CLOSER * best + _ROUNDING]

    def named(state: str, mistakes: Sequence[Mistake]) -> Judgement:
        fixes = " ".join(dict.fromkeys(mistake.fix or FIXES[question] for mistake in mistakes))
        return failure("wrong-value", state, _either(mistakes), fixes)

    def failure(kind: str, state: str, mistake: str, fix: str = "") -> Judgement:
        found, wanted = _shown(learnt[state]), _shown(right[state])
        return Judgement(
            Verdict.FAIL,
            f"{name}: V({state}) is {found}, but should be {wanted}: {mistake}.",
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
    # A value that is wrong in both measurements may fail before it settles, if a mistake fits it.
    if lasting := [state for state in wrong if is_wrong(state, estimates["earlier"])]:
        # A state that meets its own target only inherits the error of the state after it.
        own = [s for s in lasting if misfit(lambda place: place.target, [s]) > VALUE_TOLERANCE]
        errors = {state: abs(learnt[state] - right[state]) for state in own or lasting}
        state = next(state for state in errors if errors[state] > 0.6 * max(errors.values()))
        others_right = not any(is_wrong(other) for other in learnt if other not in asked)
        settled = _settled(estimates)
        within = [move["state"] for move in moves if not move["ending"]]
        if estimates.get("targets_stood_still") and not fits(lambda place: place.target, within):
            if not set(asked) & set(within):
                return resting_on(_FROZEN)
            fix = "Copy the trained weights into it, now and then or a little at each update."
            return failure("wrong-value", state, _FROZEN, fix)
        if (settled or (others_right and len(learnt) > len(asked))) and fitting(learnt):
            return named(state, fitting(learnt))
        if settled:
            if elsewhere := fitting(learnt, QUESTIONS):
                return resting_on(_either(elsewhere))
            if fits(lambda place: place.target, asked) and not others_right:
                return resting_on("the values that they bootstrap from are wrong")
            # A mistake in discounting shows in every step, so one state alone cannot name it.
            if found := fitting(asked) or (question != "discounting" and fitting([state])):
                return named(state, found)
            earlier_error = abs(estimates["earlier"][state] - right[state])
            if errors[state] > (1 - _CLOSING_IN) * earlier_error:
                return failure("wrong-value", state, "none of the usual mistakes leads to this")
    if _distance(learnt, right) > (1 - _LEARNT_NOTHING) * _distance(estimates["initial"], right):
        found_values = f"{_listed(learnt, asked)}, where {_listed(right, asked)} is right"
        return learns_nothing(name, facts, found_values)
    progress = f"{_listed(estimates['earlier'], asked)}, and later {_listed(learnt, asked)}"
    return unsettled(name, facts, progress)


def _either(mistakes: Sequence[Mistake]) -> str:
    return "either " * (len(mistakes) > 1) + ", or ".join(mistake.text for mistake in mistakes)


def _distance(one: dict[str, float], other: dict[str, float]) -> float:
    return math.dist(one.values(), [other[state] for state in one])


def _settled(estimates: Estimates) -> bool:
    last_change = _distance(estimates["later"], estimates["earlier"])
    total_change = _distance(estimates["later"], estimates["initial"])
    return last_change <= _SETTLED * total_change
