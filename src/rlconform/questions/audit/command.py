"""Does the audit of a project's training command find a fault?"""

from dataclasses import replace

from rlconform.core.verdict import Judgement, Verdict
from rlconform.questions.audit.outcome import Audit, Finding, place_in_words


def _failure(name: str, finding: Finding) -> Judgement:
    at = place_in_words(finding.file, finding.line) if finding.file else ""
    return Judgement(
        Verdict.FAIL,
        f"{name}: {finding.message}",
        fix=finding.fix,
        details={"at": at, "source": finding.source},
        code=finding.kind,
        evidence=finding.source,
    )


def check_command_is_sound(name: str, found: Audit) -> Judgement:
    if found.findings:
        first, *others = (_failure(name, finding) for finding in found.findings)
        also = "\n".join(finding.text() for finding in found.findings[1:])
        return replace(first.beside(others), details={**first.details, "also": also})
    rows = [("warning", f"{one.kind}: {one.message}") for one in found.warnings] + found.rows()
    details = {label: "\n".join(text for of, text in rows if of == label) for label, _ in rows}
    passed = Judgement(Verdict.PASS, f"{name}: {found.message}", details=details)
    if found.verdict == "no-evidence":
        return replace(passed, verdict=Verdict.NOT_RUN, needs="audit", code="no-evidence")
    return passed
