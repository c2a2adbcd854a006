"""Marks the cases of `-m quick`: one for each known fault, and one that passes for each algorithm.

On an untested version and in the nightly run, the faults of every version get a case, so that the
run also shows which of them are absent.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pytest

from rlconform.core import paths
from rlconform.core.verdict import Decided, Verdict
from rlconform.libraries.interface import recipe
from rlconform.libraries.recipes import is_nightly
from rlconform.plugin.cases import case_id, is_case
from rlconform.plugin.options import RUN, RunSettings
from rlconform.questions.devices import ACCELERATORS
from rlconform.results.case_patterns import any_of
from rlconform.results.expectations import Expectation, applicable, nearest_tested
from rlconform.target.interpreter import Target

#: These get a passing case in every suite. The other algorithms get that in the nightly run.
_IN_EACH_SUITE = ("PPO", "SB3_PPO")
#: The commonest setup, on which a report's advice starts.
_ALWAYS = any_of(["models/*::test_default_model[{PPO,SB3_PPO}-vector]"])


@dataclass(frozen=True)
class Candidate:
    id: str
    #: One case of each group should pass. It holds the suite and the algorithm, each empty where
    #: any will do, and whether the algorithm is one of our trainers.
    group: tuple[str, str, bool]
    #: Whether the target can run its algorithm.
    runs: bool = True
    is_nightly: bool = False

    @property
    def row(self) -> tuple[str, str]:
        """Its file, and what its ID has in brackets."""
        return self.id.partition("::")[0], self.id.partition("[")[2]

    @property
    def training(self) -> str:
        """Names its training. Cases whose IDs differ only in the last word may share one."""
        return self.id.rpartition("-")[0] or self.id


def _best_cases(
    entry: Expectation, candidates: Sequence[Candidate], holding: Sequence[Expectation]
) -> list[Candidate]:
    """The cases that can best show the entry's fault, or rule it out."""
    held = next((other for other in holding if other.key == entry.key), None)
    covered = [c for c in candidates if entry.covers(c.id) and (held or not c.is_nightly)]
    # Only a pass rules out a fault of a neighbouring version, so avoid cases known to fail here.
    listed = [other for other in holding if not other.known_on] if held and held.known_on else []

    def drawbacks(case: Candidate) -> tuple[bool, ...]:
        return not case.runs, any(other.covers(case.id) for other in listed), case.is_nightly

    least = min(map(drawbacks, covered), default=None)
    best = [case for case in covered if drawbacks(case) == least]
    # In the order of its patterns, so that an entry can name its quickest case first.
    patterns = [any_of([pattern]) for pattern in entry.cases] if best else []
    return [case for first in patterns for case in best if first.fullmatch(case.id)]


def _of_certain_faults(
    candidates: Sequence[Candidate], known: Sequence[Expectation], holding: Sequence[Expectation]
) -> dict[str, list[Candidate]]:
    """For each fault that the target surely has or lacks, the cases of which any will show that."""
    possible = {entry.id for entry in holding}
    present = [entry for entry in holding if not (entry.known_on or entry.intermittent)]
    found: dict[str, list[Candidate]] = {}
    for entry in [*present, *(entry for entry in known if entry.id not in possible)]:
        if entry.verdict is Verdict.KNOWN_FAULT:
            for case in _best_cases(entry, candidates, holding):
                if case.runs:
                    found.setdefault(entry.id, []).append(case)
    for cases in found.values():  # to learn a value takes longer than to compare an update
        cases.sort(key=lambda case: case.id.startswith("learning/"))
    return found


def _for_each_fault(
    candidates: Sequence[Candidate],
    known: Sequence[Expectation],
    holding: Sequence[Expectation],
    each_sighting: bool,
) -> Iterator[list[Candidate]]:
    """Lists of cases, of which any one shows a fault or rules it out."""
    # A fault that is listed for this version needs no case for a neighbouring version's entry.
    listed = {entry.title for entry in holding if not entry.known_on}
    needless = {entry.key for entry in holding if entry.known_on and entry.title in listed}
    certain = {} if each_sighting else _of_certain_faults(candidates, known, holding)
    for entry in known:
        if entry.key not in needless and entry.id not in certain:
            yield _best_cases(entry, candidates, holding)
    yield from certain.values()  # last, since a case that is chosen already may serve


def _likely_to_pass(
    candidates: Sequence[Candidate], holding: Sequence[Expectation]
) -> list[Candidate]:
    """The simplest come first: they have the shortest IDs."""
    # A case on the same row as a faulty one may have no evidence, as with a second seed.
    faulty = {case.row for case in candidates if any(e.covers(case.id) for e in holding)}
    others = (case for case in candidates if case.row not in faulty and not case.is_nightly)
    return sorted(others, key=lambda case: len(case.id))


def choose(
    candidates: Sequence[Candidate],
    known: Sequence[Expectation],
    holding: Sequence[Expectation],
    each_sighting: bool = True,
) -> set[str]:
    """`holding` are those of the `known` entries whose faults the target may have.

    Without `each_sighting`, one case stands for all the places where a fault is seen.
    """
    chosen = [case for case in candidates if _ALWAYS.fullmatch(case.id)]

    def take_one(fitting: Sequence[Candidate]) -> None:
        if fitting and not set(fitting) & set(chosen):
            made = {case.training for case in chosen}
            chosen.append(min(fitting, key=lambda case: case.training not in made))

    for fitting in _for_each_fault(candidates, known, holding, each_sighting):
        take_one(fitting)
    passing = _likely_to_pass(candidates, holding)
    if not each_sighting:
        # A row that is trained already costs least, then a "plain" row, which trains only once.
        rows = {case.row[1] for case in chosen}
        passing.sort(key=lambda case: (case.row[1] not in rows, "-plain" not in case.row[1]))
    for group in dict.fromkeys(case.group for case in passing):
        take_one([case for case in passing if case.group == group])
    return {case.id for case in chosen}


def _runs(target: Target, algorithm: str) -> bool:
    try:
        recipe(target, algorithm)
    except Decided as decided:
        return decided.judgement.verdict is not Verdict.NOT_RUN
    return True


def _candidates(
    run: RunSettings, items: Sequence[pytest.Item], with_nightly: bool
) -> Iterator[Candidate]:
    algorithms = {name: _runs(run.target, name) for name in run.rows["any_algorithm"]}
    trainers = {file.stem.upper() for file in (paths.FIXTURES / "trainers").glob("*.py")}
    for item in items:
        rows = item.callspec.params.values() if hasattr(item, "callspec") else ()
        nightly = any(map(is_nightly, rows))
        if any(row in ACCELERATORS for row in rows) or (nightly and not with_nightly):
            continue
        is_control = item.get_closest_marker("control") is not None
        first = item.name.partition("[")[2].removesuffix("]").partition("-")[0]
        is_named = first in (trainers if is_control else algorithms)
        if is_named or not is_control:
            name = case_id(item)
            in_each_suite = with_nightly or not is_named or first in _IN_EACH_SUITE
            group = (name.partition("/")[0] * in_each_suite, first * is_named, is_control)
            yield Candidate(name, group, is_control or algorithms.get(first, True), nightly)


def _not_ruled_out(
    known: Sequence[Expectation], holding: Sequence[Expectation], target: Target
) -> list[Expectation]:
    """On a tested version, the faults of the other versions have been looked for already."""
    held, packages = {entry.key for entry in holding}, {entry.package for entry in known}
    untested = {name for name in packages if nearest_tested(known, target.versions, name)}
    return [e for e in known if e.key in held or e.package in untested or not e.tested]


def mark_quick(config: pytest.Config, items: Sequence[pytest.Item]) -> None:
    if "quick" in config.option.markexpr:
        run, cases = config.stash[RUN], [item for item in items if is_case(item)]
        candidates = list(_candidates(run, cases, config.option.rl_nightly))
        known = [entry for entry in run.known if entry.verdict is not Verdict.NOT_RUN]
        holding = applicable(known, run.target.versions)
        if not config.option.rl_nightly:
            known = _not_ruled_out(known, holding, run.target)
        chosen = choose(candidates, known, holding, each_sighting=config.option.rl_nightly)
        for item in cases:
            if case_id(item) in chosen:
                item.add_marker("quick")
