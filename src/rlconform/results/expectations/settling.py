"""Turns what a case found into its verdict, given what is expected of it."""

from collections.abc import Sequence
from dataclasses import replace

from packaging.version import Version

from rlconform.core.verdict import Judgement, Verdict
from rlconform.results.expectations.entry import Expectation

_ADD_AN_ENTRY = "If the refusal is intended, add an [[unsupported]] entry to the expectations."
_LIST_NO_EVIDENCE = "If the case cannot answer here, add a [[no_evidence]] entry that says why."
_NEW_REFUSAL = (
    "The nearest tested versions do not refuse this. Follow the error's advice, or use one "
    "of those: {}."
)
#: The label of the detail that marks a fault as known from other versions only.
NOT_SEEN_BEFORE = "not seen before"
_SYMPTOMS_SHOWN = 4


def settle(
    case: str,
    judgement: Judgement,
    expectations: Sequence[Expectation],
    nearest: Sequence[Version] = (),
    *,
    needs_evidence: bool = False,
) -> tuple[Judgement, Expectation | None]:
    """The final judgement, and the entry behind it.

    `expectations` hold for the target. `nearest` holds the tested versions beside an untested one.
    With `needs_evidence`, a case that ran and found no evidence fails, unless an entry expects it.
    """
    covering = [entry for entry in expectations if entry.covers(case)]
    if judgement.verdict is Verdict.NOT_RUN:
        return _without_a_verdict(judgement, covering, needs_evidence)
    passed = judgement.verdict is Verdict.PASS
    explaining = [entry for entry in covering if not passed and entry.explains(judgement)]
    # A race that crashes keeps the case from showing any other fault.
    may_hide = any(entry.intermittent or entry.hides_others for entry in explaining)
    is_cut_off = judgement.verdict is Verdict.CRASH and may_hide
    for entry in () if is_cut_off else covering:
        if entry not in explaining and entry.is_demanded:
            return _contradicted(judgement, entry), None
    if explaining:
        explained = {id(symptom) for entry in explaining for symptom in entry.explained(judgement)}
        if new := [s for s in judgement.each_symptom() if id(s) not in explained]:
            return _beside_known_faults(judgement, new, explaining), None
        return _explained(judgement, explaining[0]), explaining[0]
    if judgement.verdict is Verdict.UNSUPPORTED:
        fix = _NEW_REFUSAL.format(" or ".join(map(str, nearest))) if nearest else _ADD_AN_ENTRY
        return replace(judgement, verdict=Verdict.FAIL, fix=fix), None
    return judgement, None


def _without_a_verdict(
    judgement: Judgement, covering: Sequence[Expectation], needs_evidence: bool
) -> tuple[Judgement, Expectation | None]:
    """A case that was not run for lack of a device, a package or the nightly run never fails."""
    failed = replace(judgement, verdict=Verdict.FAIL)
    demanded = next((entry for entry in covering if entry.is_demanded), None)
    if needs_evidence and demanded and (judgement.lacks_evidence or not judgement.needs):
        message = f"The case reaches no verdict, but should show {demanded.id!r}"
        return replace(failed, message=f"{message}: {judgement.message}"), None
    if not judgement.lacks_evidence:
        return judgement, None
    if entry := next((entry for entry in covering if entry.explains(judgement)), None):
        return replace(judgement, cause=entry.cause), entry
    if not needs_evidence:
        return judgement, None
    message = f"The case ends without evidence, but should reach a verdict: {judgement.message}"
    return replace(failed, message=message, fix=judgement.fix or _LIST_NO_EVIDENCE), None


def _beside_known_faults(
    judgement: Judgement, new: Sequence[Judgement], known: Sequence[Expectation]
) -> Judgement:
    """The failure of a case with known and new symptoms. Its message is the first new one's."""
    first, *others = new
    more = [symptom.message for symptom in others[:_SYMPTOMS_SHOWN]]
    more += [f"and {len(others) - len(more)} more"] * (len(others) > len(more))
    details = {
        **first.details,
        "also new": "\n".join(more),
        "beside the known": "\n".join(dict.fromkeys(entry.title for entry in known)),
    }
    verdict = first.verdict if first.verdict.is_red else Verdict.FAIL
    return replace(first, verdict=verdict, details=details, observed=judgement.observed)


def _explained(judgement: Judgement, entry: Expectation) -> Judgement:
    details = dict(judgement.details)
    if entry.known_on:
        known_on = " and ".join(map(str, entry.known_on))
        details[NOT_SEEN_BEFORE] = (
            f"on this version of {entry.package.capitalize()}; it is known on {known_on}"
        )
    fix = entry.fix or judgement.fix
    return replace(judgement, verdict=entry.verdict, cause=entry.cause, fix=fix, details=details)


def _contradicted(judgement: Judgement, entry: Expectation) -> Judgement:
    if judgement.verdict is Verdict.PASS:
        return Judgement(
            Verdict.FAIL,
            f"The case passes, but should fail as the expectation {entry.id!r} says.",
            fix="If the library is fixed, narrow the entry's versions or remove it.",
            details={"found": judgement.message},
            observed=judgement.observed,
            code="unexpected-pass",
        )
    verdict = judgement.verdict if judgement.verdict.is_red else Verdict.FAIL
    expected = f"{entry.id!r}, a {entry.verdict.label} that {entry.signs}"
    return replace(judgement, verdict=verdict, details={**judgement.details, "expected": expected})
