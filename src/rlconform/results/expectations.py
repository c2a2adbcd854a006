"""Known library faults and refusals, and what they make of a case's judgement."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from rlconform.core.errors import InputError
from rlconform.core.tables import read_toml, validated
from rlconform.core.verdict import Judgement, Verdict
from rlconform.results.case_patterns import any_of, expand

FORMAT = 1
_ADD_AN_ENTRY = "If the refusal is intended, add an [[unsupported]] entry to the expectations."
_LIST_NO_EVIDENCE = "If the case cannot answer here, add a [[no_evidence]] entry that says why."
_NEW_REFUSAL = (
    "The nearest tested versions do not refuse this. Follow the error's advice, or use one "
    "of those: {}."
)
#: The label of the detail that marks a fault as known from other versions only.
NOT_SEEN_BEFORE = "not seen before"
_SECTIONS = {
    "fault": Verdict.KNOWN_FAULT,
    "unsupported": Verdict.UNSUPPORTED,
    "no_evidence": Verdict.NOT_RUN,
}
_SYMPTOMS_SHOWN = 4


_File = TypedDict(
    "_File",
    {
        "format": int,
        "tested_ray": list[str],
        "tested": dict[str, list[str]],
        "except": list[str],
        "fault": list[Any],
        "unsupported": list[Any],
        "no_evidence": list[Any],
    },
    total=False,
)
_Entry = TypedDict(
    "_Entry",
    {
        "id": str,
        "cases": list[str],
        "except": NotRequired[list[str]],
        "versions": dict[str, str | list[str]],
        "without": NotRequired[list[str]],
        "reason": str,
        "code": NotRequired[str],
        "evidence": NotRequired[str],
        "match": NotRequired[str],
        "fix": NotRequired[str],
        "link": NotRequired[str],
        "intermittent": NotRequired[bool],
        "hides_others": NotRequired[bool],
    },
)


@dataclass(frozen=True)
class Expectation:
    id: str
    verdict: Verdict
    cases: tuple[str, ...]
    exceptions: tuple[str, ...]
    #: For each package, specifiers of which one must hold.
    versions: Mapping[str, tuple[SpecifierSet, ...]]
    without: tuple[str, ...]
    match: re.Pattern[str]
    reason: str
    fix: str
    link: str
    intermittent: bool
    #: A pattern of codes. It also matches the codes that have further parts.
    code: str = "*"
    evidence: re.Pattern[str] = re.compile("")
    #: The library's package, and its versions on which the entry's file was tried.
    package: str = "ray"
    tested: tuple[Version, ...] = ()
    #: The nearest tested versions that have this fault, where the target's is not listed.
    known_on: tuple[Version, ...] = ()
    #: On an untested version, the entry explains a failure and does not demand one.
    untested: bool = False
    #: Its crash comes before all else that a case could show.
    hides_others: bool = False

    @property
    def title(self) -> str:
        return title_of(self.reason)

    def holds_for(self, installed: Mapping[str, str]) -> bool:
        return not any(name in installed for name in self.without) and all(
            name in installed
            and any(s.contains(installed[name], prereleases=True) for s in choices)
            for name, choices in self.versions.items()
        )

    def carries_over(self, tested: Version, installed: Mapping[str, str]) -> bool:
        """Whether the fault is known on `tested`, and may also be in the installed version.

        A range's end that is no tested version was found by bisection, and so is not crossed.
        """
        return self.holds_for({**installed, self.package: str(tested)}) and any(
            choice.contains(tested, prereleases=True)
            and all(
                end.contains(installed[self.package], prereleases=True)
                or end.version in map(str, self.tested)
                for end in choice
            )
            for choice in self.versions.get(self.package, ())
        )

    @cached_property
    def _patterns(self) -> tuple[re.Pattern[str], re.Pattern[str]]:
        return any_of(self.cases), any_of(self.exceptions)

    def covers(self, case: str) -> bool:
        wanted, excepted = self._patterns
        return bool(wanted.fullmatch(case) and not excepted.fullmatch(case))

    def unmatched(self, cases: Sequence[str]) -> list[str]:
        return [p for p in self.cases if not any(map(any_of([p]).fullmatch, cases))]

    @property
    def is_demanded(self) -> bool:
        """Whether each case that it covers must show it."""
        return not (self.intermittent or self.untested or self.verdict is Verdict.NOT_RUN)

    def explains(self, judgement: Judgement) -> bool:
        """Whether it explains at least one symptom."""
        return bool(self.explained(judgement))

    def explained(self, judgement: Judgement) -> Sequence[Judgement]:
        """An entry whose patterns fit only the symptoms taken together explains them all."""
        symptoms = judgement.each_symptom()
        return list(filter(self._fits, symptoms)) or (symptoms if self._fits(judgement) else [])

    def has_code(self, code: str) -> bool:
        return bool(any_of([self.code, f"{self.code}:*"]).fullmatch(code))

    def _fits(self, judgement: Judgement) -> bool:
        if (self.verdict is Verdict.NOT_RUN) != (judgement.verdict is Verdict.NOT_RUN):
            return False
        if self.verdict is Verdict.UNSUPPORTED and judgement.verdict is not Verdict.UNSUPPORTED:
            return False
        return bool(
            self.has_code(judgement.code)
            and self.evidence.search(judgement.evidence)
            and self.match.search(judgement.text())
        )

    @property
    def signs(self) -> str:
        """What a failure must show, in words."""
        parts = [f"has the code {self.code}"] if self.code != "*" else []
        parts += [
            f"matches /{sign.pattern}/" for sign in (self.evidence, self.match) if sign.pattern
        ]
        return " and ".join(parts)


def title_of(reason: str) -> str:
    """Entries whose reasons begin with the same sentence describe one fault."""
    return reason.partition(". ")[0].rstrip(".") + "."


def nearest_tested(
    entries: Sequence[Expectation], installed: Mapping[str, str], package: str = "ray"
) -> list[Version]:
    """The tested versions on either side of the installed one. None if it is tested itself."""
    try:
        ours = Version(Version(installed[package]).public)
    except (KeyError, InvalidVersion):
        return []
    tested = sorted({v for entry in entries if entry.package == package for v in entry.tested})
    if ours in tested:
        return []
    return [v for v in tested if v < ours][-1:] + [v for v in tested if v > ours][:1]


def applicable(
    entries: Sequence[Expectation], installed: Mapping[str, str], *, strict: bool = False
) -> list[Expectation]:
    """The entries that hold for a target. An untested version gets those of its neighbours too."""
    packages = () if strict else {entry.package for entry in entries}
    neighbours = {package: nearest_tested(entries, installed, package) for package in packages}
    found = []
    for entry in entries:
        # A team's own entries apply as they are written.
        own = neighbours.get(entry.package, ()) if entry.tested else ()
        known_on = tuple(version for version in own if entry.carries_over(version, installed))
        if (is_listed := entry.holds_for(installed)) or known_on:
            found.append(replace(entry, known_on=() if is_listed else known_on, untested=bool(own)))
    return found


def load_expectations(path: Path) -> list[Expectation]:
    document = read_toml(path)
    if isinstance(version := document.get("format"), int) and version > FORMAT:
        raise InputError(f"{path}: format {version} is newer than this rlconform reads; upgrade it")
    file = validated(str(path), document, _File)
    (package, listed), *more = (file.get("tested") or {"ray": file.get("tested_ray", [])}).items()
    if more:
        raise InputError(f"{path}: tested should name one package; give each library a file")
    try:
        tested = tuple(map(Version, listed))
    except InvalidVersion as error:
        raise InputError(f"{path}: tested{'_ray' * ('tested' not in file)}: {error}") from None
    excepted = _expanded(str(path), file.get("except", ()))
    entries: dict[str, Expectation] = {}
    for section, verdict in _SECTIONS.items():
        for number, table in enumerate(document.get(section, []), 1):
            entry = _entry(f"{path}, [[{section}]] number {number}", table, verdict)
            entry = replace(
                entry,
                package=canonicalize_name(package),
                tested=tested,
                exceptions=entry.exceptions + excepted,
            )
            if entries.setdefault(entry.id, entry) is not entry:
                raise InputError(f"{path}: the id {entry.id!r} is used twice")
    return list(entries.values())


def _expanded(where: str, patterns: Sequence[str]) -> tuple[str, ...]:
    try:
        return tuple(full for pattern in patterns for full in expand(pattern))
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def _pattern(where: str, text: str) -> re.Pattern[str]:
    try:
        return re.compile(text.replace("\xa0", " "))  # as pasted from a web page
    except re.error as error:
        raise InputError(f"{where} is not a regular expression: {error}") from None


def _entry(where: str, given: object, verdict: Verdict) -> Expectation:
    table = validated(where, given, _Entry)
    if not (table.get("match") or table.get("code")):
        raise InputError(f"{where}: match is missing or empty; give it, or a code")
    _expanded(where, [table.get("code", "")])
    try:
        versions = {
            str(canonicalize_name(name)): tuple(
                map(SpecifierSet, s if isinstance(s, list) else [s])
            )
            for name, s in table["versions"].items()
        }
    except InvalidSpecifier as error:
        raise InputError(f'{where}: {error}; write a version as in "==2.61.0"') from None
    return Expectation(
        id=table["id"],
        verdict=verdict,
        cases=_expanded(where, table["cases"]),
        exceptions=_expanded(where, table.get("except", ())),
        versions=versions,
        without=tuple(map(canonicalize_name, table.get("without", ()))),
        match=_pattern(f"{where}: match", table.get("match", "")),
        code=table.get("code") or "*",
        evidence=_pattern(f"{where}: evidence", table.get("evidence", "")),
        reason=" ".join(table["reason"].split()),
        fix=table.get("fix", "").strip(),
        link=table.get("link", ""),
        intermittent=table.get("intermittent", False),
        hides_others=table.get("hides_others", False),
    )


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
    With `needs_evidence`, a case that ends without any fails unless an entry lists that.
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
    """A case that wants a device, a package or the nightly run is never held against anyone."""
    failed = replace(judgement, verdict=Verdict.FAIL)
    demanded = next((entry for entry in covering if entry.is_demanded), None)
    if needs_evidence and demanded and (judgement.lacks_evidence or not judgement.needs):
        message = f"The case reaches no verdict, but should show {demanded.id!r}"
        return replace(failed, message=f"{message}: {judgement.message}"), None
    if not judgement.lacks_evidence:
        return judgement, None
    if entry := next((entry for entry in covering if entry.explains(judgement)), None):
        return replace(judgement, cause=entry.reason), entry
    if not needs_evidence:
        return judgement, None
    message = f"The case ends without evidence, but should reach a verdict: {judgement.message}"
    return replace(failed, message=message, fix=judgement.fix or _LIST_NO_EVIDENCE), None


def _beside_known_faults(
    judgement: Judgement, new: Sequence[Judgement], known: Sequence[Expectation]
) -> Judgement:
    """Leads with what no entry explains."""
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
    return replace(judgement, verdict=entry.verdict, cause=entry.reason, fix=fix, details=details)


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
