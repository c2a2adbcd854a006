"""Reads a file of expectations. docs/expectations.md describes the format."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Required, TypedDict

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from rlconform.core.errors import InputError
from rlconform.core.tables import read_toml, suggestion, validated
from rlconform.core.verdict import Verdict
from rlconform.results.case_patterns import expand
from rlconform.results.expectations.entry import CLASSES, Expectation

FORMAT = 2
_SECTIONS = {
    "fault": Verdict.KNOWN_FAULT,
    "unsupported": Verdict.UNSUPPORTED,
    "no_evidence": Verdict.NOT_RUN,
}
_File = TypedDict(
    "_File",
    {
        "format": int,
        "tested_ray": list[str],
        "tested": dict[str, list[str]],
        "prefix": str,
        "except": list[str],
        "fault": list[Any],
        "unsupported": list[Any],
        "no_evidence": list[Any],
    },
    total=False,
)
_Sighting = TypedDict(
    "_Sighting",
    {
        "cases": list[str],
        "except": list[str],
        "algorithms": list[str],
        "versions": dict[str, str | list[str]],
        "without": list[str],
        "code": str,
        "evidence": str,
        "match": str,
        "note": str,
        "fix": str,
        "link": str,
        "intermittent": bool,
        "hides_others": bool,
    },
    total=False,
)
_Classed = TypedDict("_Classed", {"class": str, "source": str}, total=False)


class _Entry(_Sighting, _Classed, total=False):
    """The keys that it shares with `_Sighting` are the defaults of its tables under `seen`."""

    id: Required[str]
    former_ids: list[str]
    reason: Required[str]
    seen: list[Any]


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
    entries = [
        replace(
            entry,
            package=canonicalize_name(package),
            tested=tested,
            prefix=file.get("prefix"),
            exceptions=entry.exceptions + excepted,
        )
        for section, verdict in _SECTIONS.items()
        for number, table in enumerate(document.get(section, []), 1)
        for entry in _sightings(f"{path}, [[{section}]] number {number}", table, verdict)
    ]
    for (name, _), count in Counter(entry.key for entry in entries).items():
        if count > 1:
            raise InputError(f"{path}: the id {name!r} is used twice")
    return entries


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


def _sightings(where: str, given: object, verdict: Verdict) -> Iterator[Expectation]:
    entry = validated(where, given, _Entry)
    for number, seen in enumerate(entry.get("seen") or [{}]):
        place = f"{where}, seen number {number + 1}" if seen else where
        table: _Entry = {**entry, **validated(place, seen, _Sighting)}
        yield replace(_expectation(place, table, verdict), sighting=number)


def _expectation(where: str, table: _Entry, verdict: Verdict) -> Expectation:
    if missing := next((key for key in ("cases", "versions") if not table.get(key)), None):
        raise InputError(f"{where}: {missing} is missing or empty")
    if not (table.get("match") or table.get("code")):
        raise InputError(f"{where}: match is missing or empty; give it, or a code")
    if "class" in table and (given := table["class"]) not in CLASSES:
        raise InputError(f"{where}: unknown class {given!r}; {suggestion(given, CLASSES)}")
    _expanded(where, [table.get("code", "")])  # only to reject a pattern with too many choices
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
        note=" ".join(table.get("note", "").split()),
        former_ids=tuple(table.get("former_ids", ())),
        fix=table.get("fix", "").strip(),
        link=table.get("link", ""),
        intermittent=table.get("intermittent", False),
        hides_others=table.get("hides_others", False),
        fault_class=table.get("class", ""),
        source=table.get("source", ""),
        algorithms=tuple(table.get("algorithms", ())),
    )
