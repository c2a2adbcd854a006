"""The text that ends a run: its distinct faults first, then its counts of cases."""

import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

from packaging.version import Version

from rlconform.core.verdict import Verdict
from rlconform.results.expectations import NOT_SEEN_BEFORE
from rlconform.results.file import CaseResult
from rlconform.results.tally import KNOWN_FAULT, is_projects, row_of, tally_of

_CONTROLS = "our own trainers"
_MESSAGE_WIDTH = 160
#: The separator between two entries of the form "key old -> new". A value may hold commas too.
_SETTING = re.compile(r", (?=[a-z_][\w.]* )")


def closing_lines(
    cases: Sequence[CaseResult], controls: Collection[str], nearest: Mapping[str, Sequence[Version]]
) -> list[str]:
    """`controls` are the IDs of the cases on our own trainers.

    `nearest` has, for each package on an untested version, the versions whose expectations apply.
    """
    lines = [*_about_setups(cases), "", *_faults(cases), "", *_counts(cases, controls)]
    if reasons := _not_run(cases) + _not_checked(cases):
        lines += ["", *reasons]
    for package, versions in nearest.items():
        name, beside = package.capitalize(), " and ".join(map(str, versions))
        lines += ["", f"This {name} is not a tested version. The known faults of {beside} apply."]
    return lines


def _about_setups(cases: Sequence[CaseResult]) -> list[str]:
    """For each of a project's algorithms and environments: what we changed, and any notes."""
    changed: defaultdict[str, set[str]] = defaultdict(set)
    notes: set[tuple[str, str]] = set()
    for case in cases:
        row = row_of(case)
        changed[row].update(filter(None, _SETTING.split(case.details.get("settings changed", ""))))
        notes.update((row, note) for note in case.details.get("notes", "").splitlines())
    lines = [
        f"changed  {row}: {', '.join(sorted(settings))}"
        for row, settings in sorted(changed.items())
        if settings
    ]
    lines += [f"note     {row}: {note}" for row, note in sorted(notes)]
    return ["", *lines] if lines else []


def _faults(cases: Sequence[CaseResult]) -> list[str]:
    tally = tally_of(cases)
    lines = [str(tally)]
    for alike in tally.unexpected:
        lines.append(f"unexpected  {len(alike):>3} x {alike[0].name}: {_brief(alike[0].message)}")
        if KNOWN_FAULT in alike[0].details:
            lines.append(f"{'':<18}{alike[0].cause}")
    for title, alike in sorted(tally.known.items()):
        is_new = all(NOT_SEEN_BEFORE in case.details for case in alike)
        news = " (Not seen on this version before.)" * is_new
        lines.append(f"known fault {len(alike):>3} x {title}{news}")
    return lines


def _brief(message: str) -> str:
    return textwrap.shorten(message, _MESSAGE_WIDTH, placeholder=" ...")


def _counts(cases: Sequence[CaseResult], controls: Collection[str]) -> list[str]:
    """For each suite its distinct faults, and to the right of them its cases by verdict."""
    rows: defaultdict[str, list[CaseResult]] = defaultdict(list)
    for case in cases:
        rows[_CONTROLS if case.id in controls else case.suite].append(case)
    shown = [v for v in Verdict if v is Verdict.FAIL or any(case.verdict is v for case in cases)]

    def line(name: str, faults: object, unexpected: object, counts: Sequence[object]) -> str:
        cells = (f"{n:>{len(v.label) + 2}}" for v, n in zip(shown, counts, strict=True))
        return f"{name[:16]:<16}{faults:>8}{unexpected:>12}  |{''.join(cells)}"

    lines = [line("suite", "faults", "unexpected", [verdict.label for verdict in shown])]
    for name in sorted(rows, key=lambda name: (name == _CONTROLS, name)):
        tally, counts = tally_of(rows[name]), Counter(case.verdict for case in rows[name])
        lines.append(line(name, tally.total, len(tally.unexpected), [counts[v] for v in shown]))
    return lines


def _not_run(cases: Sequence[CaseResult]) -> list[str]:
    reasons = Counter(
        f"{case.message.rstrip('.')}. {case.fix}".strip()
        for case in cases
        if case.verdict is Verdict.NOT_RUN and not is_projects(case)
    )
    return [f"not run     {reasons[reason]:>3} x {reason}" for reason in sorted(reasons)]


def _not_checked(cases: Sequence[CaseResult]) -> list[str]:
    """What a project's cases have left open, with the algorithms and commands that it concerns."""
    rows: defaultdict[str, set[str]] = defaultdict(set)
    for case in filter(is_projects, cases):
        reasons = case.details.get("not checked", "").splitlines()
        if case.verdict is Verdict.NOT_RUN:
            reasons = [f"{case.name.partition('[')[0]}: {case.message.rstrip('.')}. {case.fix}"]
        for reason in reasons:
            rows[reason.strip()].add(row_of(case))
    return [f"not checked {', '.join(sorted(rows[why]))}: {why}" for why in sorted(rows)]
