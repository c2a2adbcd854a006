"""Known library faults and refusals, and what they make of a case's judgement."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from rlconform.errors import InputError
from rlconform.tables import check_table, read_toml, strings
from rlconform.verdict import Judgement, Verdict

FORMAT = 1
_SECTIONS = {"fault": Verdict.KNOWN_FAULT, "unsupported": Verdict.UNSUPPORTED}
_KEYS: dict[str, type] = {
    **dict.fromkeys(("id", "reason", "match", "fix", "link"), str),
    **dict.fromkeys(("cases", "except", "without"), list),
    "versions": dict,
    "intermittent": bool,
}
_BRACES = re.compile(r"\{([^{}]*)\}")


def expand(pattern: str) -> list[str]:
    """`{a,b}` gives one pattern for each choice."""
    if not (found := _BRACES.search(pattern)):
        return [pattern]
    head, tail = pattern[: found.start()], pattern[found.end() :]
    return [full for choice in found[1].split(",") for full in expand(head + choice.strip() + tail)]


def _compiled(patterns: Iterable[str]) -> re.Pattern[str]:
    """Only `*` is special, and a pattern may leave out the case's file."""
    choices = "|".join(".*".join(map(re.escape, p.split("*"))) for p in patterns)
    return re.compile(f"(?:.*::)?(?:{choices})")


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

    def holds_for(self, installed: Mapping[str, str]) -> bool:
        return not any(name in installed for name in self.without) and all(
            name in installed
            and any(s.contains(installed[name], prereleases=True) for s in choices)
            for name, choices in self.versions.items()
        )

    @cached_property
    def _patterns(self) -> tuple[re.Pattern[str], re.Pattern[str]]:
        return _compiled(self.cases), _compiled(self.exceptions)

    def covers(self, case: str) -> bool:
        wanted, excepted = self._patterns
        return bool(wanted.fullmatch(case) and not excepted.fullmatch(case))

    def unmatched(self, cases: Sequence[str]) -> list[str]:
        return [p for p in self.cases if not any(map(_compiled([p]).fullmatch, cases))]

    def explains(self, judgement: Judgement) -> bool:
        refusal = judgement.verdict is Verdict.UNSUPPORTED
        if self.verdict is Verdict.UNSUPPORTED and not refusal:
            return False
        return bool(self.match.search(judgement.text()))


def load_expectations(path: Path) -> list[Expectation]:
    document = read_toml(path)
    if isinstance(version := document.get("format"), int) and version > FORMAT:
        raise InputError(f"{path}: format {version} is newer than this rlconform reads; upgrade it")
    check_table(str(path), document, {"format": int, **dict.fromkeys(_SECTIONS, list)})
    entries: dict[str, Expectation] = {}
    for section, verdict in _SECTIONS.items():
        for number, table in enumerate(document.get(section, []), 1):
            entry = _entry(f"{path}, [[{section}]] number {number}", table, verdict)
            if entries.setdefault(entry.id, entry) is not entry:
                raise InputError(f"{path}: the id {entry.id!r} is used twice")
    return list(entries.values())


def _entry(where: str, table: Any, verdict: Verdict) -> Expectation:
    check_table(where, table, _KEYS, required=("id", "cases", "versions", "reason", "match"))
    lists = {k: strings(f"{where}: {k}", table.get(k, [])) for k in ("cases", "except", "without")}
    try:
        match = re.compile(table["match"].replace("\xa0", " "))  # as pasted from a web page
        versions = {
            str(canonicalize_name(name)): tuple(
                map(SpecifierSet, strings(f"{where}: versions", s if isinstance(s, list) else [s]))
            )
            for name, s in table["versions"].items()
        }
    except re.error as error:
        raise InputError(f"{where}: match is not a regular expression: {error}") from None
    except InvalidSpecifier as error:
        raise InputError(f'{where}: {error}; write a version as in "==2.61.0"') from None
    return Expectation(
        id=table["id"],
        verdict=verdict,
        cases=tuple(full for pattern in lists["cases"] for full in expand(pattern)),
        exceptions=tuple(full for pattern in lists["except"] for full in expand(pattern)),
        versions=versions,
        without=tuple(map(canonicalize_name, lists["without"])),
        match=match,
        reason=" ".join(table["reason"].split()),
        fix=table.get("fix", "").strip(),
        link=table.get("link", ""),
        intermittent=table.get("intermittent", False),
    )


def settle(
    case: str, judgement: Judgement, expectations: Sequence[Expectation]
) -> tuple[Judgement, Expectation | None]:
    """The final judgement, and the entry behind it. `expectations` hold for the target."""
    if judgement.verdict is Verdict.NOT_RUN:
        return judgement, None
    passed = judgement.verdict is Verdict.PASS
    covering = [entry for entry in expectations if entry.covers(case)]
    explaining = [entry for entry in covering if not passed and entry.explains(judgement)]
    for entry in covering:
        if entry not in explaining and not entry.intermittent:
            return _contradicted(judgement, entry), None
    if explaining:
        entry = explaining[0]
        known = {"cause": entry.reason, "fix": entry.fix or judgement.fix}
        return replace(
            judgement, verdict=entry.verdict, cause=known["cause"], fix=known["fix"]
        ), entry
    if judgement.verdict is Verdict.UNSUPPORTED:
        fix = "If the refusal is intended, add an [[unsupported]] entry to the expectations."
        return replace(judgement, verdict=Verdict.FAIL, fix=fix), None
    return judgement, None


def _contradicted(judgement: Judgement, entry: Expectation) -> Judgement:
    if judgement.verdict is Verdict.PASS:
        return Judgement(
            Verdict.FAIL,
            f"The case passes, but should fail as the expectation {entry.id!r} says.",
            fix="If the library is fixed, narrow the entry's versions or remove it.",
            details={"found": judgement.message},
            observed=judgement.observed,
        )
    verdict = judgement.verdict if judgement.verdict.is_red else Verdict.FAIL
    expected = f"{entry.id!r}, a {entry.verdict.label} that matches /{entry.match.pattern}/"
    return replace(judgement, verdict=verdict, details={**judgement.details, "expected": expected})
