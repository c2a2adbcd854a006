"""The text that ends a run: its distinct faults first, then its counts of cases."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from packaging.version import Version

from rlconform.core.verdict import Verdict
from rlconform.results.expectations import NOT_SEEN_BEFORE, title_of
from rlconform.results.file import CaseResult

_CONTROLS = "our own trainers"
#: What parts two entries of the form "key old -> new". A value may hold commas too.
_SETTING = re.compile(r", (?=[a-z_][\w.]* )")


def closing_lines(
    cases: Sequence[CaseResult], controls: Collection[str], nearest: Sequence[Version]
) -> list[str]:
    """`controls` are the IDs of the cases on our own trainers."""
    lines = [*_about_setups(cases), "", *_faults(cases), "", *_counts(cases, controls)]
    if reasons := _not_run(cases):
        lines += ["", *reasons]
    if nearest:
        beside = " and ".join(map(str, nearest))
        lines += ["", f"This Ray is not a tested version. The known faults of {beside} apply."]
    return lines


def _about_setups(cases: Sequence[CaseResult]) -> list[str]:
    """For each of a project's algorithms and environments: what we changed, and any notes."""
    changed: defaultdict[str, set[str]] = defaultdict(set)
    notes: set[tuple[str, str]] = set()
    for case in cases:
        row = case.name.partition("[")[2].removesuffix("]")
        changed[row].update(filter(None, _SETTING.split(case.details.get("settings changed", ""))))
        notes.update((row, note) for note in case.details.get("notes", "").splitlines())
    lines = [
        f"changed  {row}: {', '.join(sorted(settings))}"
        for row, settings in sorted(changed.items())
        if settings
    ]
    lines += [f"note     {row}: {note}" for row, note in sorted(notes)]
    return ["", *lines] if lines else []


def _several(count: int, thing: str) -> str:
    return f"{count} {thing}{'s' * (count != 1)}"


def _faults(cases: Sequence[CaseResult]) -> list[str]:
    titles = Counter(
        title_of(case.cause)
        + " (Not seen on this version before.)" * (NOT_SEEN_BEFORE in case.details)
        for case in cases
        if case.verdict is Verdict.KNOWN_FAULT
    )
    red = sum(case.verdict.is_red for case in cases)
    headline = (
        f"{_several(len(titles), 'distinct known fault')}; "
        f"{_several(red, 'case')} with an unexpected result"
    )
    return [headline, *(f"known fault {titles[title]:>3} x {title}" for title in sorted(titles))]


def _counts(cases: Sequence[CaseResult], controls: Collection[str]) -> list[str]:
    counts = Counter((_CONTROLS if c.id in controls else c.suite, c.verdict) for c in cases)
    shown = [v for v in Verdict if v is Verdict.FAIL or any(case.verdict is v for case in cases)]
    lines = [f"{'cases':<16}" + "".join(f"{verdict.label:>13}" for verdict in shown)]
    for row in sorted({row for row, _ in counts}, key=lambda row: (row == _CONTROLS, row)):
        lines.append(f"{row[:16]:<16}" + "".join(f"{counts[row, v]:>13}" for v in shown))
    return lines


def _not_run(cases: Sequence[CaseResult]) -> list[str]:
    reasons = Counter(
        f"{case.message.rstrip('.')}. {case.fix}".strip()
        for case in cases
        if case.verdict is Verdict.NOT_RUN
    )
    return [f"not run     {reasons[reason]:>3} x {reason}" for reason in sorted(reasons)]
