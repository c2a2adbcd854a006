"""Counts the distinct faults behind cases, for the closing table and the report."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from rlconform.core.paths import PROJECT_CASES
from rlconform.core.text import several
from rlconform.core.verdict import Judgement, Verdict, kind_of
from rlconform.results.expectations import Expectation, title_of
from rlconform.results.file import CaseResult

#: The label of the detail that names the library's fault, where a remedy cures a project's case.
KNOWN_FAULT = "known fault"
_LOSSES = ("lost", "no-longer-trained")


@dataclass(frozen=True)
class Tally:
    #: For each known fault's title, the cases that show it.
    known: Mapping[str, list[CaseResult]]
    #: The red cases, by their distinct faults.
    unexpected: Sequence[list[CaseResult]]

    @property
    def total(self) -> int:
        return len(self.known) + len(self.unexpected)

    def __str__(self) -> str:
        return f"{several(self.total, 'fault')}, {len(self.unexpected)} unexpected"


def faults_behind(case: str, found: Judgement, entries: Iterable[Expectation]) -> dict[str, str]:
    """The value of `CaseResult.faults`. A case may show several: a restore may lose two things."""
    return {
        entry.id: entry.title
        for entry in entries
        if entry.verdict is Verdict.KNOWN_FAULT and entry.covers(case) and entry.explains(found)
    }


def recorded_faults(case: CaseResult) -> dict[str, str]:
    if case.faults or case.verdict is not Verdict.KNOWN_FAULT:
        return case.faults
    return {case.expectation: title_of(case.cause)}


def is_projects(case: CaseResult) -> bool:
    """Whether the case runs a user's project, and not a library's default."""
    return f"/{PROJECT_CASES}::" in case.id


def row_of(case: CaseResult) -> str:
    """For a project's case: the name of its algorithm, environment or command."""
    row = case.name.partition("[")[2].removesuffix("]")
    # Some cases end in a question, a device or the size of a batch.
    has_more = case.suite in ("checkpoints", "benchmarks") or "_on_device[" in case.name
    return row.rpartition("-")[0] if has_more else row


def _cause(case: CaseResult, losses: Mapping[str, CaseResult]) -> tuple[str, str]:
    """A key that is equal for the red cases of one fault.

    A library's cases are grouped by test and code. A project's are grouped across its tests.
    `losses` holds, by row, a case in which a restore lost something.
    """
    if not is_projects(case):
        return case.id.partition("[")[0], case.code or case.verdict
    if KNOWN_FAULT in case.details:
        return KNOWN_FAULT, case.cause
    if kind_of(case.code) == "update-differs" and (lost := losses.get(row_of(case))):
        return _cause(lost, {})  # the update differs because of that loss
    return row_of(case), case.details.get("raised at") or case.code or case.verdict


def tally_of(
    cases: Iterable[CaseResult],
    titles: Callable[[CaseResult], Iterable[str]] = lambda case: recorded_faults(case).values(),
) -> Tally:
    known: defaultdict[str, list[CaseResult]] = defaultdict(list)
    unexpected: defaultdict[tuple[str, str], list[CaseResult]] = defaultdict(list)
    cases = sorted(cases, key=lambda case: case.id)
    losses = {row_of(c): c for c in cases if c.verdict.is_red and kind_of(c.code) in _LOSSES}
    for case in cases:
        if case.verdict.is_red:
            unexpected[_cause(case, losses)].append(case)
        for title in dict.fromkeys(titles(case)):
            known[title].append(case)
    return Tally(dict(known), list(unexpected.values()))
