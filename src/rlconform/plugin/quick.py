"""Marks the cases of `-m quick`: one for each known fault, and one that passes for each algorithm.

The faults of every version get a case, so that a run also shows which of them are absent.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pytest

from rlconform.core import paths
from rlconform.plugin.cases import case_id, is_case
from rlconform.plugin.options import RUN, Run
from rlconform.probe.protocol import LIBRARIES
from rlconform.results.case_patterns import any_of
from rlconform.results.expectations import Expectation, applicable


@dataclass(frozen=True)
class Candidate:
    id: str
    #: Its suite, its algorithm or else nothing, and whether that is one of our own trainers.
    group: tuple[str, str, bool]

    @property
    def row(self) -> tuple[str, str]:
        """Its file, and what its ID has in brackets."""
        return self.id.partition("::")[0], self.id.partition("[")[2]

    @property
    def training(self) -> str:
        """Cases that differ only in their last word may share one."""
        return self.id.rpartition("-")[0] or self.id


def choose(
    candidates: Sequence[Candidate], known: Sequence[Expectation], holding: Sequence[Expectation]
) -> set[str]:
    """`holding` are those of the `known` entries whose faults the target may have."""
    chosen: list[Candidate] = []

    def take_one(fitting: Sequence[Candidate]) -> None:
        if fitting and not set(fitting) & set(chosen):
            made = {case.training for case in chosen}
            chosen.append(min(fitting, key=lambda case: case.training not in made))

    for entry in known:
        covered = [case for case in candidates if entry.covers(case.id)]
        # In the order of its patterns, so that an entry can name its quickest case first.
        patterns = [any_of([pattern]) for pattern in entry.cases] if covered else []
        take_one([case for first in patterns for case in covered if first.fullmatch(case.id)])
    # A case on the same row as a faulty one may have no evidence, as with a second seed.
    faulty = {case.row for case in candidates if any(e.covers(case.id) for e in holding)}
    passing = sorted((c for c in candidates if c.row not in faulty), key=lambda c: len(c.id))
    for group in dict.fromkeys(case.group for case in passing):  # the plainest has the shortest ID
        take_one([case for case in passing if case.group == group])
    return {case.id for case in chosen}


def _candidates(run: Run, items: Sequence[pytest.Item]) -> Iterator[Candidate]:
    registries = [run.target.registry(library) for library in LIBRARIES]
    algorithms = {name for registry in registries for name in registry.get("algorithms", ())}
    trainers = {file.stem.upper() for file in (paths.FIXTURES / "trainers").glob("*.py")}
    for item in items:
        rows = item.callspec.params.values() if hasattr(item, "callspec") else ()
        if any(row == "cuda" or getattr(row, "nightly", False) for row in rows):
            continue
        is_control = item.get_closest_marker("control") is not None
        first = item.name.partition("[")[2].removesuffix("]").partition("-")[0]
        is_named = first in (trainers if is_control else algorithms)
        if is_named or not is_control:
            name = case_id(item)
            yield Candidate(name, (name.partition("/")[0], first * is_named, is_control))


def mark_quick(config: pytest.Config, items: Sequence[pytest.Item]) -> None:
    if "quick" in config.option.markexpr:
        run, cases = config.stash[RUN], [item for item in items if is_case(item)]
        candidates = list(_candidates(run, cases))
        chosen = choose(candidates, run.known, applicable(run.known, run.target.versions))
        for item in cases:
            if case_id(item) in chosen:
                item.add_marker("quick")
