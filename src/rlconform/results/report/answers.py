"""Puts the advice into words, and packs it for the page's script."""

import fnmatch
import functools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from rlconform.core.grouping import distinct
from rlconform.core.text import several
from rlconform.results.expectations import Expectation
from rlconform.results.report.advice import Advice, Candidate, Role
from rlconform.results.report.case_ids import parse_case_id
from rlconform.results.report.faults import LibraryHistory, State
from rlconform.results.report.grid import Numbered
from rlconform.results.report.markup import Fixes, Text, with_code

_WHERE = {
    State.SEEN: "Seen on",
    State.PRESUMED: "Presumed on",
    State.ABSENT: "Absent on",
    State.UNTRIED: "Not tried on",
}


def where_seen(library: LibraryHistory, states: Sequence[State]) -> tuple[str, str]:
    """Where a fault is, and what is known of the other versions."""
    sentences = {s: f"{_WHERE[s]} {versions}." for s, versions in library.in_words(states).items()}
    present = [text for state, text in sentences.items() if state.has_it]
    others = [text for state, text in sentences.items() if not state.has_it]
    return " ".join(present), " ".join(others)


def _on_observation(
    advice: Advice, candidate: Candidate, stack: str, fixes: Fixes
) -> Iterator[Text]:
    """What the release does with the observation, the remedy, and the command that applies it."""
    algorithm, kind, support = advice.algorithm, advice.observation, candidate.support
    if not kind or support.is_sound:
        return
    if support.is_unknown:
        yield (
            f"No refusal or fault of its model is listed. With {stack} installed, this tries it:",
        )
        yield (fixes.model_command(algorithm, kind, fix=False),)
        return
    default, listed = support.default, support.listed
    presumed = "" if default else ", by the expectations; no case tried it"
    cause = (default.cause or default.message) if default else listed.cause if listed else ""
    yield with_code(f"{algorithm} {support.failure} on {stack}{presumed}. {cause}")
    for name, changes in support.remedies:
        tried = "It passed there." if support.remedy else "No case tried it there."
        yield (f"The known remedy is {name}. {tried}",)
        yield from fixes.explained(changes)
    if listed and listed.fix and not support.remedies:
        yield ("The known fix: ", *fixes.marked(listed.fix, algorithm, kind))
    yield (f"With {stack} installed, this looks for a fix, and writes a training script with it:",)
    yield (fixes.model_command(algorithm, kind, fix=True),)


def _evidence(advice: Advice, candidate: Candidate) -> Text:
    states, cell = candidate.states, candidate.release.cell
    presumed = f" ({states[State.PRESUMED]} presumed)" * bool(states[State.PRESUMED])
    notes = [f"It has {several(candidate.faults, 'known fault')}{presumed} for this choice."]
    if untried := states[State.UNTRIED]:
        others = f"{several(untried, 'fault')} of other versions"
        notes.append(f"Not tried there, and so counted against it: {others}.")
    notes.append(f"The cell {cell} ran {several(candidate.ran, 'case')} of {advice.algorithm}.")
    return (" ".join(notes),)


def _proviso(advice: Advice, candidate: Candidate) -> str:
    if advice.observation and candidate.support.is_unknown:
        return ", though no case tried this observation there"
    return f", with the remedy {candidate.support.remedies[0][0]}" if candidate.remedy else ""


def _picks(
    library: LibraryHistory, advice: Advice, fixes: Fixes
) -> Iterator[tuple[str, tuple[Text, ...], int]]:
    """Each recommendation's headline, its lines, and the index of its release.

    Where there is none, the newest release is described in its place.
    """
    picks = advice.picks
    for number, (role, candidate) in enumerate((picks or {Role.NEWEST: advice.newest}).items()):
        stack = f"{library.package} {candidate.release.version}"
        lines = [*_on_observation(advice, candidate, stack, fixes), _evidence(advice, candidate)]
        if picks:
            further = "The newest that qualifies is" if role is Role.NEWEST else "Or use"
            headline = f"{further if number else 'Use'} {stack}{_proviso(advice, candidate)}."
        else:
            headline = "No version can be recommended from these runs."
            lines.insert(0, (f"The newest that ran {advice.algorithm} is {stack}.",))
        yield headline, tuple(lines), library.releases.index(candidate.release)


def _example(
    library: LibraryHistory, entries: Sequence[Expectation], kinds: Iterable[str]
) -> tuple[str, str]:
    """An algorithm and an observation for the command in a fault's fix, where none is chosen."""
    seen = [case.id for release in library.releases[::-1] for case in release.showing(entries)]
    for case in map(parse_case_id, [*seen, *(case for entry in entries for case in entry.cases)]):
        for kind in fnmatch.filter(kinds, case.observation):
            return case.row[0].replace("*", "PPO"), kind  # every library has PPO
    return "", ""


def _passed_over(library: LibraryHistory, advice: Advice) -> tuple[str, ...]:
    """The versions of which no cell can be recommended, by reason."""
    usable = {c.release.version for c in advice.candidates if not c.obstacle}
    reasons: defaultdict[str, set[str]] = defaultdict(set)
    # Of a version's cells, the one with the most cases gives the reason.
    by_size = sorted(advice.candidates, key=lambda candidate: len(candidate.release.cases))
    for version, obstacle in {c.release.version: c.obstacle for c in by_size}.items():
        if version not in usable:
            reasons[obstacle].add(version)
    return tuple(sorted(f"{library.listed(found)}: {why}." for why, found in reasons.items()))


def answer_data(
    library: LibraryHistory, advice: Sequence[Advice], fixes: Fixes
) -> dict[str, object]:
    """Choices share most of their data, so it is stored once in `parts` and used by index."""
    parts = Numbered[object]()

    @functools.cache
    def where(states: tuple[State, ...]) -> int:
        return parts((states, *where_seen(library, states)))

    @functools.cache
    def fix(text: str, algorithm: str, kind: str) -> int:
        return parts(fixes.marked(text, algorithm, kind))

    def row(states: tuple[State, ...], entries: Sequence[Expectation], *choice: str) -> int:
        """Where a fault is, and its fixes."""
        texts = distinct(entry.fix for entry in entries)
        return parts((where(states), *(fix(text, *choice) for text in texts)))

    def head(columns: Sequence[tuple[Counter[State], int]]) -> int:
        """The lines of counts above the chart."""
        counts = [
            (s[State.SEEN] + red, red, s[State.PRESUMED], s[State.UNTRIED]) for s, red in columns
        ]
        return parts(tuple(zip(*counts, strict=True)))

    every = [library.states(fault.entries) for fault in library.faults]
    overview = {
        "rows": {
            number: row(
                every[number], fault.entries, *_example(library, fault.entries, fixes.spaces)
            )
            for number, fault in enumerate(library.faults)
        },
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
            "rows": {
                number: row(states, one.entries[number], one.algorithm, one.observation)
                for number, states in one.faults.items()
            },
            "head": head(
                [(candidate.states, candidate.unexpected) for candidate in one.candidates]
            ),
            "picks": list(map(parts, _picks(library, one, fixes))),
            "recommends": bool(one.picks),
            "passedOver": parts(_passed_over(library, one)),
        }
    return {"overview": overview, "choices": choices, "parts": parts.values}


whereabouts = where_seen  # its name in an earlier release
