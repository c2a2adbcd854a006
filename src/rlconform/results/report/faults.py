"""Each library's distinct faults against its versions: where each was seen or tried."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from itertools import groupby

from rlconform.core.verdict import Verdict
from rlconform.results.expectations import Expectation, applicable, title_of
from rlconform.results.file import CaseResult, Results
from rlconform.results.report.catalogue import Catalogue, package_of
from rlconform.results.report.subjects import subject_of
from rlconform.results.report.table import Table, version_order
from rlconform.results.tally import Tally

#: A case that runs no library's algorithm belongs to the first of these that is installed.
_BASES = ("torch", "tensorflow", "gymnasium", "python")


class State(StrEnum):
    SEEN = "seen"
    #: No case showed it or ruled it out, and the expectations list it.
    PRESUMED = "presumed"
    ABSENT = "absent"
    UNTRIED = "untried"

    @property
    def has_it(self) -> bool:
        """Whether the version has the fault, as far as anyone knows."""
        return self in (State.SEEN, State.PRESUMED)


@dataclass(eq=False)
class Release:
    """One cell, as far as it ran one library."""

    cell: str
    version: str
    results: Results
    #: The library's cases that ran.
    cases: list[CaseResult]
    tally: Tally
    #: The entries that the expectations give this cell, refusals too.
    expected: list[Expectation]
    #: The ids of the entries whose faults its cases show.
    seen: set[str] = field(default_factory=set)
    #: Its version, and its name too where other cells share the version.
    label: str = ""

    @cached_property
    def passed(self) -> list[str]:
        return [case.id for case in self.cases if case.found is Verdict.PASS]

    def state(self, entries: Sequence[Expectation]) -> State:
        """What this cell alone says of some entries of one fault."""
        if any(entry.id in self.seen for entry in entries):
            return State.SEEN
        ids = {entry.id for entry in self.expected}
        expected = [entry for entry in entries if entry.id in ids]
        if any(entry.intermittent for entry in expected):  # a race may pass
            return State.PRESUMED
        # A fault shows in different cases on different versions, and only this version's count.
        if any(any(map(entry.covers, self.passed)) for entry in expected or entries):
            return State.ABSENT
        return State.PRESUMED if expected else State.UNTRIED


@dataclass(frozen=True)
class Fault:
    """The entries that share a title."""

    entries: list[Expectation]
    suite: str
    script: str

    @property
    def title(self) -> str:
        return self.entries[0].title

    @property
    def cause(self) -> str:
        return max((entry.reason for entry in self.entries), key=len)

    @property
    def fixes(self) -> list[str]:
        return list(dict.fromkeys(entry.fix for entry in self.entries if entry.fix))

    @property
    def links(self) -> list[str]:
        return list(dict.fromkeys(entry.link for entry in self.entries if entry.link))


@dataclass
class Library:
    package: str
    #: Oldest first.
    releases: list[Release]
    faults: list[Fault] = field(default_factory=list)
    _states: dict[tuple[str, ...], tuple[State, ...]] = field(default_factory=dict)

    def states(self, entries: Sequence[Expectation]) -> tuple[State, ...]:
        """For some entries of one fault, the state in each release."""
        key = tuple(entry.id for entry in entries)
        if key not in self._states:
            self._states[key] = tuple(release.state(entries) for release in self.releases)
        return self._states[key]

    def in_words(self, states: Sequence[State]) -> dict[State, str]:
        """For each state that occurs, its versions, as in "2.6.3, 2.40.0 to 2.49.2"."""
        pairs = zip(self.releases, states, strict=True)
        versions = [dict(_names(list(same))) for _, same in groupby(pairs, lambda p: p[0].version)]
        spans = {state: _spans([names.get(state) for names in versions]) for state in State}
        return {state: text for state, text in spans.items() if text}

    def listed(self, versions: Collection[str]) -> str:
        every = dict.fromkeys(release.version for release in self.releases)
        return _spans([version if version in versions else None for version in every])


def _names(cells: Sequence[tuple[Release, State]]) -> Iterator[tuple[State, str]]:
    """One version's state. Its cells are named where some have the fault and others do not."""
    version, states = cells[0][0].version, {state for _, state in cells}
    if State.ABSENT in states and any(state.has_it for state in states):
        for state in states - {State.UNTRIED}:
            yield state, f"{version} ({', '.join(r.cell for r, s in cells if s is state)})"
    else:
        yield min(states, key=list(State).index), version


def _spans(names: Sequence[str | None]) -> str:
    """Three or more versions in a row become a range, unless one of them names its cells."""
    parts: list[str] = []
    for is_plain, run in groupby(names, lambda name: bool(name and "(" not in name)):
        named = list(filter(None, run))
        parts += [f"{named[0]} to {named[-1]}"] if is_plain and len(named) > 2 else named
    return ", ".join(parts)


def build_libraries(table: Table, catalogue: Catalogue) -> list[Library]:
    """The libraries that ran, with the faults that are seen or presumed in any of their cells."""
    releases: defaultdict[str, list[Release]] = defaultdict(list)
    for column in table.columns:
        for package, release in _releases(column.name, column.results, catalogue):
            releases[package].append(release)
    listed = dict.fromkeys(map(package_of, catalogue.entries))
    libraries = []
    for package, found in releases.items():
        shared = Counter(release.version for release in found)
        for release in found:
            is_clear = shared[release.version] == 1 or release.cell == release.version
            release.label = release.version if is_clear else f"{release.version} ({release.cell})"
        library = Library(package, sorted(found, key=lambda r: version_order(r.version)))
        library.faults = _faults(library, catalogue)
        if library.faults or package in listed:
            libraries.append(library)
    order = [*listed, *releases]
    return sorted(libraries, key=lambda library: order.index(library.package))


def _releases(
    cell: str, results: Results | None, catalogue: Catalogue
) -> Iterator[tuple[str, Release]]:
    if results is None:
        return
    versions = results.versions
    otherwise = next((name for name in _BASES if name in versions), "")
    by_package: defaultdict[str, list[CaseResult]] = defaultdict(list)
    for case in results.cases.values():
        if case.verdict is not Verdict.NOT_RUN:
            package = catalogue.library_of(case.id)
            by_package[package if package in versions else otherwise].append(case)
    expected = applicable(catalogue.entries, versions)
    for package, cases in by_package.items():
        if package:
            tally = catalogue.tally(results, cases)
            seen = {entry.id for case in cases for entry in catalogue.entries_shown(case, versions)}
            yield package, Release(cell, versions[package], results, cases, tally, expected, seen)


def _faults(library: Library, catalogue: Catalogue) -> list[Fault]:
    suites = {subject_of(c.id).test: c.suite for r in library.releases for c in r.cases}
    ours = [entry for entry in catalogue.faults if package_of(entry) == library.package]
    if not any(subject_of(case).test in suites for entry in ours for case in entry.cases):
        ours = []  # a project's runs, which none of our entries is about
    by_title: defaultdict[str, list[Expectation]] = defaultdict(list)
    for entry in [*ours, *_unlisted_entries(library, catalogue)]:
        by_title[entry.title].append(entry)
    faults = [
        Fault(entries, _suite(entries, suites), catalogue.script(entries[0]))
        for entries in by_title.values()
        if any(state.has_it for state in library.states(entries))
    ]

    def place(fault: Fault) -> tuple[object, ...]:
        """By suite. Within one, what the newest release has comes first."""
        held = [n for n, state in enumerate(library.states(fault.entries)) if state.has_it]
        return not fault.suite, fault.suite, -held[-1], held[0]

    return sorted(faults, key=place)


def _suite(entries: Sequence[Expectation], suites: dict[str, str]) -> str:
    """Empty where no run holds any of their tests."""
    tests = (subject_of(case).test for entry in entries for case in entry.cases)
    return next((suites[test] for test in tests if test in suites), "")


def _unlisted_entries(library: Library, catalogue: Catalogue) -> list[Expectation]:
    """Entries for the faults that only the result files know, such as a project's own."""
    showing: defaultdict[str, list[CaseResult]] = defaultdict(list)
    for release in library.releases:
        for title, cases in release.tally.known.items():
            for case in cases:
                ours = catalogue.entries_shown(case, release.results.versions)
                if title not in {e.title for e in ours if package_of(e) == library.package}:
                    showing[title].append(case)
                    release.seen.add(title)
    return [_entry_from(title, cases) for title, cases in showing.items()]


def _entry_from(title: str, cases: Collection[CaseResult]) -> Expectation:
    """Its id is its title. A case holds the cause and the fix of only the first fault it shows."""
    told = next((case for case in cases if title_of(case.cause) == title), None)
    return Expectation(
        id=title,
        verdict=Verdict.KNOWN_FAULT,
        cases=tuple(sorted({case.id for case in cases})),
        exceptions=(),
        versions={},
        without=(),
        match=re.compile(""),
        reason=told.cause if told else title,
        fix=told.fix if told else "",
        link=told.link if told else "",
        intermittent=any(case.intermittent for case in cases),
    )
