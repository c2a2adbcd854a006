"""Which version suits an algorithm and a kind of observation, and why the others do not."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any

from rlconform.core.verdict import Verdict
from rlconform.results.expectations import Expectation
from rlconform.results.file import CaseResult
from rlconform.results.report.case_ids import (
    DEFAULT_MODEL,
    FLATTENED_MODEL,
    REMEDIED_MODEL,
    observations_touched,
    parse_case_id,
    spelled_out,
)
from rlconform.results.report.catalogue import Catalogue
from rlconform.results.report.faults import LibraryHistory, Release, State
from rlconform.results.tally import tally_of


class Role(Enum):
    #: The newest version with the fewest faults, of those that need no remedy.
    AS_IT_IS = auto()
    #: The newest version with the fewest faults, whether or not it needs a remedy.
    WITH_REMEDY = auto()
    #: The same, whether or not a case tried the observation there.
    UNTRIED = auto()
    NEWEST = auto()


@dataclass(frozen=True)
class Support:
    """What is known of one release's default model for an algorithm and an observation."""

    #: Its case, if that ran.
    default: CaseResult | None = None
    #: The refusal or the fault that the expectations list for that case.
    listed: Expectation | None = None
    #: The passing case of the remedy that it needs, if it needs one.
    remedy: CaseResult | None = None
    #: That remedy's name and its changes to the recipe. If none passed, the same for each remedy
    #: that the suites have and that did not run.
    remedies: tuple[tuple[str, Mapping[str, Any]], ...] = ()

    @property
    def is_sound(self) -> bool:
        return bool(self.default and self.default.found is Verdict.PASS)

    @property
    def is_unknown(self) -> bool:
        return not (self.default or self.listed)

    @property
    def refuses(self) -> bool:
        known = self.default or self.listed
        return bool(known and known.verdict is Verdict.UNSUPPORTED)

    @property
    def failure(self) -> str:
        """As in "PPO refuses this observation", without the subject."""
        return f"{'refuses' if self.refuses else 'has a fault with'} this observation"

    @property
    def obstacle(self) -> str:
        if self.is_sound or self.remedy or self.is_unknown:
            return ""
        return f"it {self.failure}, and no remedy was seen to pass"


@dataclass(frozen=True)
class Candidate:
    """How well one release suits a choice of algorithm and observation."""

    release: Release
    #: How many of the faults that touch the choice are in each state.
    states: Counter[State]
    unexpected: int
    #: Why it cannot be recommended, if it cannot.
    obstacle: str
    support: Support
    #: How many cases of the algorithm ran.
    ran: int

    @property
    def remedy(self) -> CaseResult | None:
        return self.support.remedy

    @property
    def faults(self) -> int:
        return self.states[State.SEEN] + self.states[State.PRESUMED]

    @property
    def at_most(self) -> int:
        """Releases are ranked by this, which counts a fault that was not tried as present."""
        return self.faults + self.states[State.UNTRIED]


@dataclass(frozen=True)
class Advice:
    algorithm: str
    #: Empty for no particular one. The faults of particular observations are then left out, or a
    #: version would gain by refusing them.
    observation: str
    #: For each fault that affects the choice, by its index: its state in each release.
    faults: dict[int, tuple[State, ...]]
    candidates: list[Candidate]
    #: For each of those faults, the entries by which it affects the choice.
    entries: dict[int, list[Expectation]]

    @property
    def newest(self) -> Candidate:
        """Of the newest version that ran the algorithm, the cell that ran most of its cases."""
        ran = [candidate for candidate in self.candidates if candidate.ran]
        newest = [c for c in ran if c.release.version == ran[-1].release.version]
        return max(newest, key=lambda candidate: candidate.ran)

    @property
    def picks(self) -> dict[Role, Candidate]:
        """A version appears once, in the first role that it has."""
        usable = [candidate for candidate in self.candidates if not candidate.obstacle]
        versions = [candidate.release.version for candidate in usable]

        def rank(candidate: Candidate) -> tuple[int, int, int]:
            """The fewest faults first, then the newest version, then the most cases."""
            release = candidate.release
            return candidate.at_most, -versions.index(release.version), -len(release.cases)

        tried = [c for c in usable if not (self.observation and c.support.is_unknown)]
        eligible = {
            Role.AS_IT_IS: [candidate for candidate in tried if not candidate.remedy],
            Role.WITH_REMEDY: tried,
            Role.UNTRIED: usable,
            Role.NEWEST: [c for c in usable if c.release.version == versions[-1]],
        }
        picks: dict[Role, Candidate] = {}
        for role, candidates in eligible.items():
            taken = {pick.release.version for pick in picks.values()}
            best = min(candidates, key=rank, default=None)
            if best and best.release.version not in taken:
                picks[role] = best
        return picks


def advise(library: LibraryHistory, catalogue: Catalogue) -> Iterator[Advice]:
    """For each algorithm that ran: with no particular observation, and then with each kind."""
    by_algorithm = [_by_algorithm(release, catalogue) for release in library.releases]
    listed = [
        {} if release.ran_a_project else catalogue.listed(release.results)
        for release in library.releases
    ]
    # A wildcard means the algorithms that have such a case, in the suites or in a run.
    ids = set[str]().union(*listed, *(release.results.cases for release in library.releases))
    spelled = {e.key: spelled_out(e, ids) for fault in library.faults for e in fault.entries}
    with_observations = {case.algorithm for case in map(parse_case_id, ids) if case.observation}
    for algorithm in sorted({name for cases in by_algorithm for name in cases} - {""}):
        every = [case for cases in by_algorithm for case in cases[algorithm]]
        suites = {case.suite for case in every}
        runs = [
            _AlgorithmRun(release, algorithm, cases[algorithm], cases[""], suites, rows)
            for release, cases, rows in zip(library.releases, by_algorithm, listed, strict=True)
        ]
        touched = {
            key: observations_touched(entry, algorithm, catalogue.spaces, catalogue.library_names)
            for key, entry in spelled.items()
        }
        for kind in ["", *(catalogue.spaces if algorithm in with_observations else ())]:
            keys = {key for key, kinds in touched.items() if kinds is None or kind in kinds}
            yield _advice(library, runs, kind, keys)


def _advice(
    library: LibraryHistory, runs: Sequence["_AlgorithmRun"], kind: str, keys: set[tuple[str, int]]
) -> Advice:
    """`keys` are those of the entries that affect the choice. All other entries are ignored."""
    entries, tried, faults = {}, [], {}
    for number, fault in enumerate(library.faults):
        if chosen := [entry for entry in fault.entries if entry.key in keys]:
            of_any_algorithm = library.states(chosen)
            pairs = zip(runs, of_any_algorithm, strict=True)
            states = tuple(run.narrowed(state, chosen, kind) for run, state in pairs)
            if any(state.has_it for state in states):
                entries[number], faults[number] = chosen, states
                tried.append(of_any_algorithm)
    candidates = [
        run.candidate(
            kind,
            Counter(states[place] for states in faults.values()),
            Counter(states[place] for states in tried),
        )
        for place, run in enumerate(runs)
    ]
    return Advice(runs[0].algorithm, kind, faults, candidates, entries)


def _by_algorithm(release: Release, catalogue: Catalogue) -> defaultdict[str, list[CaseResult]]:
    cases: defaultdict[str, list[CaseResult]] = defaultdict(list)
    for case in release.cases:
        if not (parsed := parse_case_id(case.id)).is_benchmark:
            is_general = parsed.algorithm in catalogue.library_names
            cases["" if is_general else parsed.algorithm].append(case)
    return cases


@dataclass(frozen=True)
class _AlgorithmRun:
    """What one release ran of one algorithm."""

    release: Release
    algorithm: str
    cases: list[CaseResult]
    #: The cases that name no algorithm, and so may touch any.
    general: list[CaseResult]
    #: The suites that ran the algorithm on any release.
    suites: set[str]
    #: The cases that the suites have for this release, with their rows' changes.
    listed: Mapping[str, Mapping[str, Any]]

    @cached_property
    def _by_id(self) -> dict[str, CaseResult]:
        return {case.id: case for case in (*self.cases, *self.general)}

    def _is_about(self, case: str, kind: str) -> bool:
        return case in self._by_id and parse_case_id(case).observation in ("", kind)

    def narrowed(self, state: State, entries: Sequence[Expectation], kind: str) -> State:
        """A fault that only another algorithm or observation shows is not seen for this choice."""
        showing = self.release.showing(entries) if state is State.SEEN else []
        if not showing or any(self._is_about(case.id, kind) for case in showing):
            return state
        passed = [c.id for c in self.cases if c.found is Verdict.PASS and not c.intermittent]
        is_absent = any(
            self._is_about(case, kind) and entry.covers(case)
            for entry in entries
            if entry.key in self.release.seen
            for case in passed
        )
        return State.ABSENT if is_absent else State.PRESUMED

    def candidate(self, kind: str, states: Counter[State], tried: Counter[State]) -> Candidate:
        """`tried` counts the states of the same faults, by the cases of any algorithm."""
        red = [c for c in self._by_id.values() if c.verdict.is_red and self._is_about(c.id, kind)]
        support = self._support(kind) if kind else Support()
        mostly_presumed = tried[State.PRESUMED] > tried[State.SEEN] + tried[State.ABSENT]
        obstacles = (
            self._lack_of_evidence,
            "it has unexpected results" if red else "",
            support.obstacle,
            "most of its faults were not tried" if mostly_presumed else "",
        )
        obstacle, unexpected = next(filter(None, obstacles), ""), len(tally_of(red).unexpected)
        return Candidate(self.release, states, unexpected, obstacle, support, len(self.cases))

    @cached_property
    def _lack_of_evidence(self) -> str:
        """Why the run says too little of the algorithm."""
        if not self.cases:
            return f"no case of {self.algorithm} ran"
        if not self.release.results.complete:
            return "the run is incomplete"
        if self.release.results.problems:
            return "the run has problems apart from its cases"
        if left_out := sorted(self.suites - {case.suite for case in self.cases}):
            return f"{self.algorithm} was not tried for {', '.join(left_out)}"
        if not any(case.found is Verdict.PASS for case in self.cases):
            return f"no case of {self.algorithm} passes"
        return ""

    @cached_property
    def _remedies(self) -> list[str]:
        """The cases of the suites that give the algorithm a remedy for an observation."""
        return [case for case in self.listed if f"::{REMEDIED_MODEL}[{self.algorithm}-" in case]

    def _support(self, kind: str) -> Support:
        models = [case for case in self.cases if parse_case_id(case.id).observation == kind]
        default = next((c for c in models if parse_case_id(c.id).test == DEFAULT_MODEL), None)
        if default and default.found is Verdict.PASS:
            return Support(default)
        name = f"{DEFAULT_MODEL}[{self.algorithm}-{kind}]"
        listed = next((entry for entry in self.release.expected if entry.covers(name)), None)
        if not (default or listed):  # a remedy's pass does not show that the default needs it
            return Support()
        remedy = next((c for c in models if c.found is Verdict.PASS), None)
        untried = (c for c in self._remedies if c not in self._by_id)
        ids = (
            [remedy.id] if remedy else [c for c in untried if parse_case_id(c).observation == kind]
        )
        remedies = tuple((remedy_name(case), self.listed.get(case, {})) for case in ids)
        return Support(default, listed, remedy, remedies)


def remedy_name(case: str) -> str:
    parsed = parse_case_id(case)
    return "flattening" if parsed.test == FLATTENED_MODEL else "-".join(parsed.row[2:])


Standing = Candidate  # its name in an earlier release
