"""Tries the library's known remedies on a project's red case, before anything is diagnosed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from rlconform.core.verdict import Judgement, Verdict, outcome
from rlconform.libraries.interface import library_of
from rlconform.libraries.setups import Plan
from rlconform.probe.protocol.scripted import LIST_REMEDIES, KnownRemedy
from rlconform.remedies.catalogue import ACTING, LEARNING
from rlconform.results.expectations import load_expectations
from rlconform.results.tally import KNOWN_FAULT
from rlconform.target.pool import Job, ProbePool

Judge = Callable[[Plan], Judgement]


def _judged_with(judge: Judge, plan: Plan, remedies: Sequence[KnownRemedy]) -> Judgement:
    names = [*plan.recipe["remedies"], *(remedy["name"] for remedy in remedies)]
    return outcome(judge, replace(plan, recipe=plan.recipe | {"remedies": names}))


def _fewest(judge: Judge, plan: Plan, remedies: list[KnownRemedy]) -> list[KnownRemedy]:
    """`remedies` cure the case together. Returns those of them that the cure needs."""

    def cure(some: list[KnownRemedy]) -> bool:
        return some == remedies or _judged_with(judge, plan, some).verdict is Verdict.PASS

    if single := next((remedy for remedy in remedies if cure([remedy])), None):
        return [single]
    needed = remedies
    for remedy in remedies:
        if len(fewer := [other for other in needed if other != remedy]) > 1 and cure(fewer):
            needed = fewer
    return needed


def _functions(remedies: Sequence[KnownRemedy]) -> list[str]:
    return [remedy["name"].rpartition(".")[2] for remedy in remedies]


def _fault_ids(plan: Plan, found: Judgement, remedies: Sequence[KnownRemedy]) -> Iterator[str]:
    """For each remedy, its faults that have this case's symptoms, or else all its faults."""
    file = library_of(plan.recipe["algorithm"]).EXPECTATIONS
    entries = load_expectations(file) if file else []
    fitting = {entry.id for entry in entries if entry.explains(found)}
    for remedy in remedies:
        yield " or ".join([id for id in remedy["faults"] if id in fitting] or remedy["faults"])


def _as_known_fault(plan: Plan, found: Judgement, remedies: Sequence[KnownRemedy]) -> Judgement:
    functions = _functions(remedies)
    faults = "; ".join(_fault_ids(plan, found, remedies))
    verb = "alone cures" if len(remedies) == 1 else "together cure"
    calls = "\n".join(f"    config = {function}(config)" for function in functions)
    return replace(
        found,
        details={**found.details, KNOWN_FAULT: faults},
        cause=f"A known fault of the library. {' and '.join(functions)} {verb} it on this setup.",
        fix=f"End your config with:\n    from rlconform.remedies import {', '.join(functions)}\n"
        f"{calls}\nOr call apply_remedies from there, which has all that your version needs.",
    )


def _missing(probes: ProbePool, plan: Plan, *kinds: str) -> list[KnownRemedy]:
    """The remedies of these kinds that the installed version needs and the setup lacks."""
    (listed,) = probes.each([Job(LIST_REMEDIES, {"recipe": plan.recipe})])
    return [remedy for remedy in listed["missing"] if remedy["mends"] in kinds]


def note_on_missing_remedies(probes: ProbePool, plan: Plan) -> str:
    """Names the known faults whose remedies this setup lacks. Empty if there are none.

    A project's case may miss them, since only the library's own cases are exact.
    """
    remedies = _missing(probes, plan, LEARNING, ACTING)
    faults = ", ".join(remedy["faults"][0] for remedy in remedies)
    return faults and f"this version has known faults that apply_remedies would mend: {faults}"


def trying_remedies(probes: ProbePool, judge: Judge, mends: str) -> Judge:
    """Wraps `judge`, so that a failure is tried again with the missing remedies of kind `mends`.

    A case that they cure stays red, and names them as its fix.
    """

    def judge_with_remedies(plan: Plan) -> Judgement:
        found = _judged_with(judge, plan, [])
        if found.verdict not in (Verdict.FAIL, Verdict.CRASH) or found.code == "raised:build":
            return found
        if not (remedies := _missing(probes, plan, mends)):
            return found
        compared, remedied = probes.compared, _judged_with(judge, plan, remedies)
        if remedied.verdict is Verdict.PASS:
            found = _as_known_fault(plan, found, _fewest(judge, plan, remedies))
            probes.compared = None  # nothing is left to diagnose
            return found
        if remedied.verdict is not Verdict.FAIL:
            probes.compared = compared
            return found
        # A diagnosis takes the job that has the remedies, so it finds only what they leave.
        tried = f"{', '.join(_functions(remedies))}, in vain"
        return replace(found, details={**found.details, "remedies tried": tried})

    return judge_with_remedies
