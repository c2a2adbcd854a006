"""Puts the advice into words, and packs it for the page's script."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from rlconform.core.text import several
from rlconform.results.report.advice import Advice, Candidate, Role, remedy_name
from rlconform.results.report.faults import LibraryHistory, State
from rlconform.results.report.grid import Numbered

_WHERE = {
    State.SEEN: "Seen on",
    State.PRESUMED: "Presumed on",
    State.ABSENT: "Absent on",
    State.UNTRIED: "Not tried on",
}


def where_seen(library: LibraryHistory, states: Sequence[State]) -> tuple[str, str]:
    """Where a fault is, and what is known of the other versions."""
    words = library.in_words(states)
    sentences = [(state.has_it, f"{_WHERE[state]} {text}.") for state, text in words.items()]
    held, others = (" ".join(s for has_it, s in sentences if has_it is it) for it in (True, False))
    return held, others


def _pick(library: LibraryHistory, candidate: Candidate, opening: str) -> tuple[str, str, int]:
    """A recommendation's headline, its evidence, and the index of its release."""
    release, remedy, states = candidate.release, candidate.remedy, candidate.states
    needs = f", with the remedy {remedy_name(remedy)}" if remedy else ""
    presumed = f" ({states[State.PRESUMED]} presumed)" * bool(states[State.PRESUMED])
    notes = [f"It has {several(candidate.faults, 'known fault')}{presumed} for this choice."]
    if untried := states[State.UNTRIED]:
        others = f"{several(untried, 'fault')} of other versions"
        notes.append(f"Not tried there, and so counted against it: {others}.")
    if remedy:
        notes.append(
            f"It does not read this observation rightly as it is. With the remedy, {remedy.name} "
            "passes; `rlconform model --fix` writes a script with a remedy for your space."
        )
    notes.append(f"The cell {release.cell} ran {several(len(release.cases), 'case')}.")
    headline = f"{opening} {library.package} {release.version}{needs}."
    return headline, " ".join(notes), library.releases.index(release)


def _picks(library: LibraryHistory, advice: Advice) -> Iterator[tuple[str, str, int]]:
    for number, (role, candidate) in enumerate(advice.picks.items()):
        further = "The newest that qualifies is" if role is Role.NEWEST else "Or use"
        yield _pick(library, candidate, further if number else "Use")


def _passed_over(library: LibraryHistory, advice: Advice) -> tuple[str, ...]:
    """The versions of which no cell can be recommended, by reason."""
    usable = {s.release.version for s in advice.candidates if not s.obstacle}
    reasons: defaultdict[str, set[str]] = defaultdict(set)
    fullest_last = sorted(advice.candidates, key=lambda s: len(s.release.cases))
    for version, obstacle in {s.release.version: s.obstacle for s in fullest_last}.items():
        if version not in usable:
            reasons[obstacle].add(version)
    return tuple(sorted(f"{library.listed(found)}: {why}." for why, found in reasons.items()))


def answer_data(library: LibraryHistory, advice: Sequence[Advice]) -> dict[str, object]:
    """Choices share most of their data, so it is stored once in `parts` and used by index."""
    parts = Numbered[object]()

    def row(states: Sequence[State]) -> int:
        return parts((tuple(states), *where_seen(library, states)))

    def head(columns: Sequence[tuple[Counter[State], int]]) -> int:
        """The lines of counts above the chart."""
        counts = [
            (s[State.SEEN] + red, red, s[State.PRESUMED], s[State.UNTRIED]) for s, red in columns
        ]
        return parts(tuple(zip(*counts, strict=True)))

    every = [library.states(fault.entries) for fault in library.faults]
    overview = {
        "rows": {number: row(states) for number, states in enumerate(every)},
        "head": head(
            [
                (Counter(states[place] for states in every), len(release.tally.unexpected))
                for place, release in enumerate(library.releases)
            ]
        ),
    }
    choices: defaultdict[str, dict[str, object]] = defaultdict(dict)
    for one in advice:
        choices[one.algorithm][one.observation] = {
            "rows": {number: row(states) for number, states in one.faults.items()},
            "head": head(
                [(candidate.states, candidate.unexpected) for candidate in one.candidates]
            ),
            "picks": list(map(parts, _picks(library, one))),
            "passedOver": parts(_passed_over(library, one)),
        }
    return {"overview": overview, "choices": choices, "parts": parts.values}
