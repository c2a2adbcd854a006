"""Which version suits an algorithm and a kind of observation, and why the others do not."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from rlconform.core.verdict import Verdict
from rlconform.results.file import CaseResult
from rlconform.results.report.catalogue import Catalogue
from rlconform.results.report.faults import Library, Release, State
from rlconform.results.report.subjects import (
    DEFAULT_MODEL,
    FLATTENED_MODEL,
    observations_touched,
    spelled_out,
    subject_of,
)
from rlconform.results.tally import tally_of


class Role(Enum):
    #: The newest version with the fewest faults, of those that need no remedy.
    AS_IT_IS = auto()
    #: The same, of all that can be recommended.
    WITH_REMEDY = auto()
    NEWEST = auto()


@dataclass(frozen=True)
class Standing:
    """How one release does for a choice."""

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
        """Releases are ranked by this, so that none gains from a fault that was not tried."""
        return self.faults + self.states[State.UNTRIED]


@dataclass(frozen=True)
class Advice:
    algorithm: str
    #: Empty for no particular one. The faults of particular observations are then left out, or a
    #: version would gain by refusing them.
    observation: str
    #: By its place among the library's faults: the states of each one that touches the choice.
    faults: dict[int, tuple[State, ...]]
    standings: list[Standing]

    @property
    def picks(self) -> dict[Role, Standing]:
        """A version appears once, in the first role that it has."""
        usable = [standing for standing in self.standings if not standing.obstacle]
        versions = [standing.release.version for standing in usable]

        def best(standings: Sequence[Standing]) -> Standing:
            return min(
                standings,
                key=lambda s: (
                    s.at_most,
                    -versions.index(s.release.version),
                    -len(s.release.cases),
                ),
            )

        fields = {
            Role.AS_IT_IS: [standing for standing in usable if not standing.remedy],
            Role.WITH_REMEDY: usable,
            Role.NEWEST: [s for s in usable if s.release.version == versions[-1]],
        }
        picks: dict[Role, Standing] = {}
        for role, field in fields.items():
            taken = {pick.release.version for pick in picks.values()}
            if field and best(field).release.version not in taken:
                picks[role] = best(field)
        return picks


def advise(library: Library, catalogue: Catalogue) -> Iterator[Advice]:
    """For each algorithm that ran: with no particular observation, and then with each kind."""
    by_algorithm = [_by_algorithm(release, catalogue) for release in library.releases]
    held = {case for release in library.releases for case in release.results.cases}
    whole = {case for r in library.releases if r.results.unfiltered for case in r.results.cases}
    # Where a run held all of an algorithm's cases, it shows which of them a wildcard means.
    fully_listed = {subject_of(case).algorithm for case in whole}
    spelled = {e.key: spelled_out(e, held, whole) for f in library.faults for e in f.entries}
    for algorithm in sorted({name for cases in by_algorithm for name in cases} - {""}):
        every = [case for cases in by_algorithm for case in cases[algorithm]]
        suites = {case.suite for case in every}
        trials = [
            _Trial(release, algorithm, cases[algorithm], cases[""], suites)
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
        observes = any(subject_of(case.id).observation for case in every)
        for kind in ["", *(catalogue.spaces if observes else ())]:
            keys = {key for key, kinds in touched.items() if kinds is None or kind in kinds}
            faults = _states_of(library, keys)
            standings = [
                trial.standing(kind, Counter(states[place] for states in faults.values()))
                for place, trial in enumerate(trials)
            ]
            yield Advice(algorithm, kind, faults, standings)


def _states_of(library: Library, keys: set[tuple[str, int]]) -> dict[int, tuple[State, ...]]:
    """The faults that some release has, going only by the entries with these keys."""
    faults = {}
    for number, fault in enumerate(library.faults):
        if entries := [entry for entry in fault.entries if entry.key in keys]:
            faults[number] = library.states(entries)
    return {n: states for n, states in faults.items() if any(state.has_it for state in states)}


def _by_algorithm(release: Release, catalogue: Catalogue) -> defaultdict[str, list[CaseResult]]:
    cases: defaultdict[str, list[CaseResult]] = defaultdict(list)
    for case in release.cases:
        if not (subject := subject_of(case.id)).is_benchmark:
            is_general = subject.algorithm in catalogue.library_names
            cases["" if is_general else subject.algorithm].append(case)
    return cases


@dataclass(frozen=True)
class _Trial:
    """What one release ran of one algorithm."""

    release: Release
    algorithm: str
    own: list[CaseResult]
    #: The cases that name no algorithm, and so may touch any.
    general: list[CaseResult]
    #: The suites that ran the algorithm on any release.
    suites: set[str]

    def standing(self, kind: str, states: Counter[State]) -> Standing:
        red = [
            case
            for case in (*self.own, *self.general)
            if case.verdict.is_red and subject_of(case.id).observation in ("", kind)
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
        return Standing(self.release, states, len(tally_of(red).unexpected), obstacle, remedy)

    @cached_property
    def _gap(self) -> str:
        """Why the run says too little of the algorithm."""
        if not self.own:
            return f"no case of {self.algorithm} ran"
        if not self.release.results.complete:
            return "the run is incomplete"
        if self.release.results.problems:
            return "the run has problems apart from its cases"
        if left_out := sorted(self.suites - {case.suite for case in self.own}):
            return f"{self.algorithm} was not tried for {', '.join(left_out)}"
        if not any(case.found is Verdict.PASS for case in self.own):
            return f"no case of {self.algorithm} passes"
        return ""

    def _support(self, kind: str) -> tuple[str, CaseResult | None]:
        """Why the release is not shown to read the observation, or the remedy that it needs."""
        models = [case for case in self.own if subject_of(case.id).observation == kind]
        default = next((c for c in models if subject_of(c.id).test == DEFAULT_MODEL), None)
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
    subject = subject_of(case.id)
    return "flattening" if subject.test == FLATTENED_MODEL else "-".join(subject.row[2:])
