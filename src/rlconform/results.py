"""The result file: every case's verdict and facts, with the versions that gave them."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rlconform.paths import write_atomically
from rlconform.verdict import Facts, Verdict

SCHEMA = 1


@dataclass(frozen=True)
class CaseResult:
    #: The pytest ID, from the suites folder down.
    id: str
    verdict: Verdict
    #: What the check found, before expectations and --require had their say.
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
    facts: list[Facts] = field(default_factory=list)

    @property
    def suite(self) -> str:
        return self.id.partition("/")[0]

    @property
    def name(self) -> str:
        return self.id.partition("::")[2] or self.id

    @classmethod
    def from_json(cls, data: Facts) -> "CaseResult":
        return cls(**data | {key: Verdict(data[key]) for key in ("verdict", "found")})


@dataclass
class Results:
    cell: str
    versions: dict[str, str]
    platform: str
    started: str
    #: False until the run has ended by itself with a verdict for every selected case.
    complete: bool = False
    seconds: float = 0.0
    cases: dict[str, CaseResult] = field(default_factory=dict)
    #: What failed the run apart from its cases.
    problems: list[str] = field(default_factory=list)

    def write(self, path: Path) -> None:
        cases = [vars(self.cases[name]) for name in sorted(self.cases)]
        write_atomically(path, json.dumps({"schema": SCHEMA, **vars(self), "cases": cases}) + "\n")
