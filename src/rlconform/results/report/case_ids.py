"""Reads from a case's ID, or from a pattern of IDs, which algorithm and observation it is about."""

import functools
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from rlconform.results.case_patterns import any_of
from rlconform.results.expectations import Expectation

#: The tests of an algorithm's default model, and of its model with flattened observations.
DEFAULT_MODEL, FLATTENED_MODEL = "test_default_model", "test_flattened_model"
REMEDIED_MODEL = "test_remedied_model"
#: The tests whose rows begin ALGORITHM-OBSERVATION. Elsewhere "vector" or "discrete" means more
#: environments or a kind of action.
_ON_OBSERVATIONS = (DEFAULT_MODEL, FLATTENED_MODEL, REMEDIED_MODEL)
#: Our own trainers, and a project's environments and commands.
_OF_NO_LIBRARY = re.compile(r"test_(trainer|libtorch|environment|command)_")


@dataclass(frozen=True)
class CaseId:
    suite: str
    test: str
    #: The text between the brackets, split at each dash.
    row: tuple[str, ...]

    @property
    def is_control(self) -> bool:
        """Whether it runs no library's algorithm."""
        return bool(_OF_NO_LIBRARY.match(self.test))

    @property
    def is_benchmark(self) -> bool:
        return self.suite == "benchmarks"

    @property
    def algorithm(self) -> str:
        """Empty where the row names none, as with a type of number or a layout of policies."""
        named = self.row and self.row[0][:1].isupper() and not self.is_control
        return self.row[0] if named else ""

    @property
    def observation(self) -> str:
        return self.row[1] if self.test in _ON_OBSERVATIONS and len(self.row) > 1 else ""


@functools.cache
def parse_case_id(case: str) -> CaseId:
    name, _, row = case.partition("[")
    file, _, test = name.rpartition("::")
    parts = row.removesuffix("]").split("-") if row else []
    return CaseId(file.partition("/")[0], test, tuple(parts))


def prefix_of(algorithm: str) -> str:
    """A second library's algorithms begin with its prefix, as SB3_PPO does."""
    return algorithm[: algorithm.find("_") + 1]


def spelled_out(entry: Expectation, cases: Collection[str]) -> Expectation:
    """The entry, with matching `cases` in place of each pattern whose algorithm has a `*`."""
    wild = [p for p in entry.cases if "*" in "".join(parse_case_id(p).row[:1])]
    matching = filter(entry.covers, filter(any_of(wild).fullmatch, cases)) if wild else ()
    return replace(entry, cases=(*(p for p in entry.cases if p not in wild), *matching))


def observations_touched(
    entry: Expectation, algorithm: str, kinds: Collection[str], libraries: Collection[str] = ()
) -> Collection[str] | None:
    """The kinds of observation with which the entry touches an algorithm. None stands for all.

    A pattern that names no algorithm, or one of `libraries` in its place, touches every one.
    Likewise for observations.
    """
    patterns = [
        parsed
        for parsed in map(parse_case_id, entry.cases)
        if parsed.algorithm in libraries or not _names_another(parsed, algorithm)
    ]
    if observed := [parsed for parsed in patterns if parsed.observation]:
        return {
            kind
            for parsed in observed
            for kind in kinds
            if fnmatchcase(kind, parsed.observation)
            and not _is_excepted(entry, parsed, algorithm, kind, *parsed.row[2:])
        }
    is_excepted = all(_is_excepted(entry, p, algorithm, *p.row[1:]) for p in patterns)
    return () if is_excepted else None


def _names_another(pattern: CaseId, algorithm: str) -> bool:
    return bool(pattern.algorithm) and not fnmatchcase(algorithm, pattern.algorithm)


def _is_excepted(entry: Expectation, pattern: CaseId, *row: str) -> bool:
    case = f"{pattern.test}[{'-'.join(row)}]"
    return any(_glob(exception).fullmatch(case) for exception in entry.exceptions)


@functools.cache
def _glob(pattern: str) -> re.Pattern[str]:
    return any_of([pattern.rpartition("::")[2]])
