"""Judges the comparisons of a watched training, and the effects of its settings."""

from collections.abc import Mapping
from dataclasses import replace

from rlconform.core.raised import judge_error
from rlconform.core.verdict import Judgement, Verdict, make_code
from rlconform.probe.protocol.exact import (
    Comparison,
    Comparisons,
    Imports,
    Mismatch,
    SettingEffects,
    StackRequest,
)
from rlconform.questions.exact.quantities import QUANTITIES

#: A question has no evidence without one of these.
_ESSENTIAL = {
    "gradients": ("gradient", "gradient of two learners"),
    "advantages": ("value target",),
    "targets": ("target's move",),
    "steps": ("observation",),
    "acting": (
        "stored log-probability",
        "action with its noise",
        "mode for acting",
        "exploration rate",
    ),
    "evaluation": ("evaluation's mean return",),
    "figures": ("reported returns",),
}


def _no_evidence(message: str) -> Judgement:
    return Judgement(Verdict.NOT_RUN, message, needs="evidence", code="no-evidence")


def _failure(name: str, comparison: Comparison, mismatch: Mismatch) -> Judgement:
    quantity, mistake = comparison["quantity"], mismatch["mistake"]
    where = f" of {mismatch['where']}" if mismatch["where"] else ""
    verb = "are" if quantity.endswith("s") and not quantity.startswith("number") else "is"
    wrong = f"{mismatch['count']} of {comparison['count']}" * (mismatch["count"] > 1)
    return Judgement(
        Verdict.FAIL,
        f"{name}: the {quantity}{where} {verb} {mismatch['found']}, but should be "
        f"{mismatch['right']}{f': {mistake}' if mistake else ''}.",
        fix=QUANTITIES[quantity].fix,
        details={"wrong": wrong},
        code=make_code("wrong", quantity.replace("'s", "")),
        evidence=mistake or f"cause unknown: {mismatch['where']}",
    )


def check_comparisons(name: str, facts: Comparisons, question: str | None = None) -> Judgement:
    """Judges the comparisons that belong to the question, or else all."""
    if question == "evaluation" and "evaluation_error" in facts:
        return judge_error(facts["evaluation_error"])
    comparisons = [
        one
        for one in facts["comparisons"]
        if question in (None, QUANTITIES[one["quantity"]].question)
    ]
    failures = [_failure(name, one, wrong) for one in comparisons for wrong in one["mismatches"]]
    if failures:
        return failures[0].beside(failures)
    seen = [one["quantity"] for one in comparisons]
    if not set(_ESSENTIAL[question] if question else seen) & set(seen):
        wanted = " or ".join(_ESSENTIAL[question]) if question else "value"
        return _no_evidence(f"{name}: no {wanted} could be compared, so nothing is known.")
    counts = ", ".join(f"{one['quantity']} ({one['count']})" for one in comparisons)
    largest = max(one["error"] for one in comparisons)
    return Judgement(
        Verdict.PASS, f"{name}: these match their reference within {largest:.0e}: {counts}."
    )


def stack_name(row: StackRequest) -> str:
    wrapper = f" and the wrapper {row['wrapper']}" if row["wrapper"] else ""
    return f"{row['vector'].capitalize()}VectorEnv with {row['autoreset']} autoreset{wrapper}"


def check_settings(name: str, facts: SettingEffects, exempt: Mapping[str, str]) -> Judgement:
    if not facts["repeats"] or not facts["tried"]:
        reason = "has no numeric setting" if facts["repeats"] else "does not repeat with one seed"
        return _no_evidence(f"{name} {reason}, so no setting's effect can be seen.")
    listing = "If it is no setting of the update, list it with the reason under `exempt`."
    failures = [
        Judgement(
            Verdict.FAIL,
            f"{name} makes the same updates when {setting} goes from {change}, but should "
            f"not: {setting} is ignored.",
            fix=f"Let the update read {setting}. {listing}",
            code=make_code("setting-ignored", setting),
            evidence=setting,
        )
        for setting, (change, differs) in facts["tried"].items()
        if not differs
    ] + [
        Judgement(
            Verdict.FAIL,
            f"{name}'s setting {setting} is not tried, but every numeric one should be.",
            fix=f"Give it a number under `varying`, in fixtures/exact. {listing}",
            code="not-covered",
            evidence=setting,
        )
        for setting in facts["unset"]
    ]
    for setting, error in facts["errors"].items():
        crash = judge_error(error)
        failures.append(replace(crash, message=f"With another {setting}: {crash.message}"))
    if failures:
        return failures[0].beside(failures)
    left_out = "\n".join(f"{setting}: {reason}" for setting, reason in exempt.items())
    message = f"Each of these changes {name}'s updates: {', '.join(facts['tried'])}."
    return Judgement(Verdict.PASS, message, details={"not tried": left_out})


def check_imports(title: str, facts: Imports) -> Judgement:
    requirement = facts["requirement"]
    if not facts["undeclared"]:
        return Judgement(Verdict.PASS, f"{title} imports with only what {requirement} requires.")
    names = " ".join(facts["undeclared"])
    return Judgement(
        Verdict.FAIL,
        f"{title} does not import without {names}, but should: {requirement} leaves that out.",
        fix=f"pip install {names}",
        code="undeclared-requirement",
        evidence=names,
    )
