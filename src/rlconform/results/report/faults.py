"""Each library's distinct faults against its versions: where each was seen or tried."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import groupby

from rlconform.core.grouping import distinct
from rlconform.core.verdict import Verdict
from rlconform.results.expectations import Expectation
from rlconform.results.file import CaseResult, Results
from rlconform.results.tally import Tally, is_projects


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
    """The results of one library in one cell."""

    cell: str
    version: str
    results: Results
    #: The library's cases that ran.
    cases: list[CaseResult]
    tally: Tally
    #: The entries that the expectations give this cell, refusals too.
    expected: list[Expectation]
    #: By the key of an entry, the cases that show its fault.
    seen: dict[tuple[str, int], list[CaseResult]] = field(default_factory=dict)
    #: Its version, and its name too where other cells share the version.
    label: str = ""

    @property
    def ran_a_project(self) -> bool:
        return any(map(is_projects, self.cases))

    def state(self, entries: Sequence[Expectation]) -> State:
        """What this cell says of some entries of one fault."""
        if any(entry.key in self.seen for entry in entries):
            return State.SEEN
        keys = {entry.key for entry in self.expected}
        expected = [entry for entry in entries if entry.key in keys]
        if any(entry.intermittent for entry in expected):  # a race may pass
            return State.PRESUMED
        # A fault shows in different cases on different versions, and only this version's count.
        if expected:
            return State.ABSENT if all(map(self._rules_out, expected)) else State.PRESUMED
        return State.ABSENT if any(map(self._rules_out, entries)) else State.UNTRIED

    def showing(self, entries: Sequence[Expectation]) -> list[CaseResult]:
        return [case for entry in entries for case in self.seen.get(entry.key, ())]

    def _rules_out(self, entry: Expectation) -> bool:
        return any(
            entry.covers(case.id) and not (entry.intermittent and case.intermittent)
            for case in self.cases
            if case.found is Verdict.PASS
        )


@dataclass(frozen=True)
class Fault:
    """A fault, with an entry for each place where it is seen."""

    entries: list[Expectation]
    suite: str
    script: str

    @property
    def title(self) -> str:
        return self.entries[0].title

    @property
    def cause(self) -> str:
        reason = max((entry.reason for entry in self.entries), key=len)
        return " ".join([reason, *distinct(entry.note for entry in self.entries)])

    @property
    def fixes(self) -> list[str]:
        return distinct(entry.fix for entry in self.entries)

    @property
    def links(self) -> list[str]:
        return distinct(entry.link for entry in self.entries)


@dataclass
class LibraryHistory:
    """The releases of one library that were run, and the faults that any of them has."""

    package: str
    #: Oldest first.
    releases: list[Release]
    faults: list[Fault] = field(default_factory=list)
    _states: dict[tuple[object, ...], tuple[State, ...]] = field(default_factory=dict)

    def states(self, entries: Sequence[Expectation]) -> tuple[State, ...]:
        """For some entries of one fault, the state in each release."""
        key = tuple(entry.key for entry in entries)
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


Library = LibraryHistory  # its name in an earlier release
