"""The result file: every case's verdict and facts, with the versions that gave them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rlconform.core.errors import InputError
from rlconform.core.paths import write_atomically
from rlconform.core.tables import converted
from rlconform.core.text import read_text
from rlconform.core.verdict import Verdict
from rlconform.results.ratios import Speed

SCHEMA = 1
#: The keys that came after the first release. They are left out where they are empty.
_OPTIONAL = ("code", "faults", "unfiltered")
_MISFIT = "{path} holds the wrong kind of value, and should be {wanted}"


@dataclass(frozen=True)
class CaseResult:
    #: The pytest ID, from the suites folder down.
    id: str
    verdict: Verdict
    #: What the check found, before expectations and --require were applied.
    found: Verdict
    message: str
    cause: str = ""
    fix: str = ""
    details: dict[str, str] = field(default_factory=dict)
    observed: dict[str, Any] = field(default_factory=dict)
    expectation: str = ""
    intermittent: bool = False
    link: str = ""
    command: str = ""
    seconds: float = 0.0
    facts: list[Mapping[str, Any]] = field(default_factory=list)
    #: The judgement's code. Empty for a pass, and in the files of earlier releases.
    code: str = ""
    #: The title of each known fault that the case shows, by the fault's id. Empty in the files of
    #: the first release, which name one entry only.
    faults: dict[str, str] = field(default_factory=dict)

    @property
    def suite(self) -> str:
        return self.id.partition("/")[0]

    @property
    def name(self) -> str:
        return self.id.partition("::")[2] or self.id

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "CaseResult":
        verdicts: dict[str, Any] = {key: Verdict(data[key]) for key in ("verdict", "found")}
        return cls(**data | verdicts)


@dataclass
class Results:
    cell: str
    versions: dict[str, str]
    platform: str
    started: str
    #: False until the run has ended by itself with a verdict for every selected case.
    complete: bool = False
    seconds: float = 0.0
    #: The generation of RLlib's API; empty without Ray.
    adapter: str = ""
    cases: dict[str, CaseResult] = field(default_factory=dict)
    #: What failed the run apart from its cases.
    problems: list[str] = field(default_factory=list)
    #: Whether the file holds every case that the target has. False in those of earlier releases.
    unfiltered: bool = False

    def write(self, path: Path) -> None:
        cases = [_written(self.cases[name]) for name in sorted(self.cases)]
        document = {"schema": SCHEMA, **_written(self), "cases": cases}
        write_atomically(path, json.dumps(document) + "\n")

    def ran(self) -> set[str]:
        return {name for name, case in self.cases.items() if case.found is not Verdict.NOT_RUN}

    def speeds(self) -> dict[str, Speed]:
        """The benchmarks that were measured."""
        found = {name: Speed.within(case.observed) for name, case in self.cases.items()}
        return {name: speed for name, speed in found.items() if speed}


def _written(record: CaseResult | Results) -> dict[str, Any]:
    return {key: value for key, value in vars(record).items() if value or key not in _OPTIONAL}


def read_results(path: Path) -> Results:
    try:
        data = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: damaged, or not a result file: {error}") from None
    if not isinstance(data, dict) or not isinstance(schema := data.pop("schema", None), int):
        raise InputError(f"{path}: not a result file; --rl-results FILE writes one")
    if schema > SCHEMA:
        raise InputError(f"{path}: schema {schema} is newer than this rlconform reads; upgrade it")
    try:
        cases = converted(data.pop("cases"), list[CaseResult], "cases" + _MISFIT)
        results = converted(data, Results, _MISFIT)
        results.cases = {case.id: case for case in cases}
        results.speeds()
    except (TypeError, ValueError, KeyError, OverflowError) as error:
        raise InputError(
            f"{path}: a damaged result file: {type(error).__name__}: {error}"
        ) from None
    results.cell = results.cell or path.stem
    return results
