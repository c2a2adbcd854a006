"""Which version suits an algorithm and a kind of observation, and why the others do not."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from rlconform.core.verdict import Verdict
from rlconform.results.file import CaseResult
from rlconform.results.report.case_ids import (
    DEFAULT_MODEL,
    FLATTENED_MODEL,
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
    NEWEST = auto()


@dataclass(frozen=True)
class Candidate:
    """How well one release suits a choice of algorithm and observation."""

    release: Release
    #: How many of the faults that touch the choice are in each state.
    states: Counter[State]
    unexpected: int
    #: Why it cannot be recommended, if it cannot.
    obstacle: str
    #: The passing case of the remedy that it needs for the observation, if it needs one.
    remedy: CaseResult | None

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

    @property
    def picks(self) -> dict[Role, Candidate]:
        """A version appears once, in the first role that it has."""
        usable = [candidate for candidate in self.candidates if not candidate.obstacle]
        versions = [candidate.release.version for candidate in usable]

        def best(candidates: Sequence[Candidate]) -> Candidate:
            return min(
                candidates,
                key=lambda s: (
                    s.at_most,
                    -versions.index(s.release.version),
                    -len(s.release.cases),
                ),
            )

        fields = {
            Role.AS_IT_IS: [candidate for candidate in usable if not candidate.remedy],
            Role.WITH_REMEDY: usable,
            Role.NEWEST: [s for s in usable if s.release.version == versions[-1]],
        }
        picks: dict[Role, Candidate] = {}
        for role, field in fields.items():
            taken = {pick.release.version for pick in picks.values()}
            if field and best(field).release.version not in taken:
                picks[role] = best(field)
        return picks


def advise(library: LibraryHistory, catalogue: Catalogue) -> Iterator[Advice]:
    """For each algorithm that ran: with no particular observation, and then with each kind."""
    by_algorithm = [_by_algorithm(release, catalogue) for release in library.releases]
    files = [release.results for release in library.releases]
    held = {case for file in files for case in file.cases}
    unfiltered = {case for file in files if file.unfiltered for case in file.cases}
    # Where a run held all of an algorithm's cases, it shows which of them a wildcard means.
    fully_listed = {parse_case_id(case).algorithm for case in unfiltered}
    spelled = {e.key: spelled_out(e, held, unfiltered) for f in library.faults for e in f.entries}
    for algorithm in sorted({name for cases in by_algorithm for name in cases} - {""}):
        every = [case for cases in by_algorithm for case in cases[algorithm]]
        suites = {case.suite for case in every}
        runs = [
            _AlgorithmRun(release, algorithm, cases[algorithm], cases[""], suites)
            for release, cases in zip(library.releases, by_algorithm, strict=True)
        ]
        exact = spelled if algorithm in fully_listed else {}
        touched = {
            entry.key: observations_touched(
                exact.get(entry.key, entry), algorithm, catalogue.spaces, catalogue.library_names
            )
            for fault in library.faults
            for entry in fault.entries
        }
        observes = any(parse_case_id(case.id).observation for case in every)
        for kind in ["", *(catalogue.spaces if observes else ())]:
            keys = {key for key, kinds in touched.items() if kinds is None or kind in kinds}
            faults = _states_of(library, keys)
            candidates = [
                run.candidate(kind, Counter(states[place] for states in faults.values()))
                for place, run in enumerate(runs)
            ]
            yield Advice(algorithm, kind, faults, candidates)


def _states_of(library: LibraryHistory, keys: set[tuple[str, int]]) -> dict[int, tuple[State, ...]]:
    """The faults that some release has, going only by the entries with these keys."""
    faults = {}
    for number, fault in enumerate(library.faults):
        if entries := [entry for entry in fault.entries if entry.key in keys]:
            faults[number] = library.states(entries)
    return {n: states for n, states in faults.items() if any(state.has_it for state in states)}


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

    def candidate(self, kind: str, states: Counter[State]) -> Candidate:
        red = [
            case
            for case in (*self.cases, *self.general)
            if case.verdict.is_red and parse_case_id(case.id).observation in ("", kind)
        ]
        unusable, remedy = self._support(kind) if kind else ("", None)
        mostly_presumed = states[State.PRESUMED] > states[State.SEEN] + states[State.ABSENT]
        obstacles = (
            self._gap,
            "it has unexpected results" if red else "",
            unusable,
            "most of its faults were not tried" if mostly_presumed else "",
        )
        obstacle = next(filter(None, obstacles), "")
        return Candidate(self.release, states, len(tally_of(red).unexpected), obstacle, remedy)

    @cached_property
    def _gap(self) -> str:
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

    def _support(self, kind: str) -> tuple[str, CaseResult | None]:
        """Why the release is not shown to read the observation, or the remedy that it needs."""
        models = [case for case in self.cases if parse_case_id(case.id).observation == kind]
        default = next((c for c in models if parse_case_id(c.id).test == DEFAULT_MODEL), None)
        remedy = next((c for c in models if c.found is Verdict.PASS), None)
        if default and default.found is Verdict.PASS:
            return "", None
        # A remedy's pass does not show that the default needs it.
        name = f"{DEFAULT_MODEL}[{self.algorithm}-{kind}]"
        if remedy and (default or any(entry.covers(name) for entry in self.release.expected)):
            return "", remedy
        if default is None:
            return "this observation was not tried", None
        fails = "refuses" if default.verdict is Verdict.UNSUPPORTED else "has a fault with"
        return f"it {fails} this observation, and no remedy was seen to pass", None


def remedy_name(case: CaseResult) -> str:
    parsed = parse_case_id(case.id)
    return "flattening" if parsed.test == FLATTENED_MODEL else "-".join(parsed.row[2:])
