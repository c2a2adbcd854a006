"""Sorts the cases and faults of result files by the library that they belong to."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from rlconform.core.grouping import grouped
from rlconform.core.verdict import Verdict
from rlconform.results.expectations import Expectation, applicable, title_of
from rlconform.results.file import CaseResult, Results
from rlconform.results.report.case_ids import parse_case_id
from rlconform.results.report.catalogue import Catalogue, package_of
from rlconform.results.report.faults import Fault, LibraryHistory, Release
from rlconform.results.report.table import Table, version_order

#: A case that runs no library's algorithm belongs to the first of these that is installed.
_BASES = ("torch", "tensorflow", "gymnasium", "python")


def build_libraries(table: Table, catalogue: Catalogue) -> list[LibraryHistory]:
    """The libraries that ran, with the faults that are seen or presumed in any of their cells."""
    catalogue = catalogue.reporting(column.results for column in table.columns)
    releases: defaultdict[str, list[Release]] = defaultdict(list)
    for column in table.columns:
        for package, release in _releases(column.name, column.results, catalogue):
            releases[package].append(release)
    libraries = []
    for package, found in releases.items():
        shared = Counter(release.version for release in found)
        for release in found:
            is_clear = shared[release.version] == 1 or release.cell == release.version
            release.label = release.version if is_clear else f"{release.version} ({release.cell})"
        library = LibraryHistory(package, sorted(found, key=lambda r: version_order(r.version)))
        library.faults = _faults(library, catalogue)
        if library.faults or package in catalogue.packages:
            libraries.append(library)
    order = [*catalogue.packages, *releases]
    return sorted(libraries, key=lambda library: order.index(library.package))


def _releases(
    cell: str, results: Results | None, catalogue: Catalogue
) -> Iterator[tuple[str, Release]]:
    if results is None:
        return
    versions = results.versions

    def installed_package(case: CaseResult) -> str:
        # A project names its trainings freely, so a name may point to an absent library.
        named = catalogue.library_of(case.id)
        choices = (named, *catalogue.packages, *_BASES) if named else _BASES
        return next((name for name in choices if name in versions), "")

    ran = [case for case in results.cases.values() if case.verdict is not Verdict.NOT_RUN]
    expected = applicable(catalogue.entries, versions)
    for package, cases in grouped(ran, installed_package).items():
        is_only_timed = all(parse_case_id(c.id).is_benchmark and not c.code for c in cases)
        if package and not is_only_timed:
            tally = catalogue.tally(results, cases)
            seen: dict[tuple[str, int], list[CaseResult]] = {}
            for case in cases:
                for entry in catalogue.entries_shown(case, versions):
                    seen.setdefault(entry.key, []).append(case)
            entries = list(_relevant(expected, cases))
            yield package, Release(cell, versions[package], results, cases, tally, entries, seen)


def _relevant(
    expected: Sequence[Expectation], cases: Sequence[CaseResult]
) -> Iterator[Expectation]:
    """Drops a nearby version's fault if its algorithm did not run: this version may lack it."""
    ran = {"", *(parse_case_id(case.id).algorithm for case in cases)}
    for entry in expected:
        if not entry.known_on or any(parse_case_id(case).algorithm in ran for case in entry.cases):
            yield entry


def _faults(library: LibraryHistory, catalogue: Catalogue) -> list[Fault]:
    suites = {parse_case_id(c.id).test: c.suite for r in library.releases for c in r.cases}
    ours = [entry for entry in catalogue.faults if package_of(entry) == library.package]
    if all(release.ran_a_project for release in library.releases):
        ours = []  # a project's runs go by its own expectations
    by_title = grouped([*ours, *_unlisted_entries(library, catalogue)], lambda entry: entry.title)
    faults = [
        Fault(entries, _suite(entries, suites), catalogue.script(entries[0]))
        for entries in by_title.values()
        if any(state.has_it for state in library.states(entries))
    ]

    def place(fault: Fault) -> tuple[object, ...]:
        """By suite. Within one, what the newest release has comes first."""
        affected = [n for n, state in enumerate(library.states(fault.entries)) if state.has_it]
        return not fault.suite, fault.suite, -affected[-1], affected[0]

    return sorted(faults, key=place)


def _suite(entries: Sequence[Expectation], suites: dict[str, str]) -> str:
    """The suite of the first of their tests that any run has. Empty if there is none."""
    tests = (parse_case_id(case).test for entry in entries for case in entry.cases)
    return next((suites[test] for test in tests if test in suites), "")


def _unlisted_entries(library: LibraryHistory, catalogue: Catalogue) -> list[Expectation]:
    """Entries for the faults that only the result files know, such as a project's own.

    It also adds their cases to each release's `seen`.
    """
    cases_by_title: defaultdict[str, list[CaseResult]] = defaultdict(list)
    for release in library.releases:
        for title, cases in release.tally.known.items():
            for case in cases:
                ours = catalogue.entries_shown(case, release.results.versions)
                if title not in {e.title for e in ours if package_of(e) == library.package}:
                    cases_by_title[title].append(case)
                    release.seen.setdefault((title, 0), []).append(case)
    return [_entry_from(title, cases) for title, cases in cases_by_title.items()]


def _entry_from(title: str, cases: Collection[CaseResult]) -> Expectation:
    """The title serves as the id. A case records the cause and fix of its first fault only."""
    example = next((case for case in cases if title_of(case.cause) == title), None)
    return Expectation(
        id=title,
        verdict=Verdict.KNOWN_FAULT,
        cases=tuple(sorted({case.id for case in cases})),
        exceptions=(),
        versions={},
        without=(),
        match=re.compile(""),
        reason=example.cause if example else title,
        fix=example.fix if example else "",
        link=example.link if example else "",
        intermittent=any(case.intermittent for case in cases),
    )
