"""Lays result files out as rows of cases and columns of cells."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from rlconform.core.errors import InputError
from rlconform.core.verdict import Verdict
from rlconform.results.file import CaseResult, Results
from rlconform.target.interpreter import STACK


@dataclass(frozen=True)
class Column:
    name: str
    #: None for a cell that was expected and left no file.
    results: Results | None

    @property
    def stack(self) -> list[str]:
        versions = self.results.versions if self.results else {}
        return [f"{name} {versions[name]}" for name in (*STACK, "python") if name in versions]

    @property
    def counts(self) -> Counter[Verdict]:
        cases = self.results.cases.values() if self.results else ()
        return Counter(case.verdict for case in cases)

    @property
    def ran(self) -> int:
        return len(self.results.ran()) if self.results else 0

    @property
    def problems(self) -> list[str]:
        """What is wrong with the run, apart from its cases."""
        if self.results is None:
            return ["the cell left no result file."]
        return self.results.problems + ["the run is incomplete."] * (not self.results.complete)

    @property
    def state(self) -> str:
        if self.results is None:
            return "missing"
        if not self.results.complete:
            return "incomplete"
        return "red" if self.results.problems or any(v.is_red for v in self.counts) else "green"


@dataclass(frozen=True)
class Row:
    id: str
    cells: list[CaseResult | None]

    @property
    def case(self) -> CaseResult:
        return next(cell for cell in self.cells if cell)

    @property
    def differs(self) -> bool:
        """Whether the cells that ran the case disagree."""
        ran = [cell for cell in self.cells if cell and cell.verdict is not Verdict.NOT_RUN]
        return len({(cell.verdict, cell.observed.get("reading")) for cell in ran}) > 1


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    rows: list[Row]
    #: Where the results come from, if the reader did not run them all.
    note: str = ""


def version_order(text: str) -> tuple[bool, Version]:
    """What is no version comes last."""
    try:
        return False, Version(text)
    except InvalidVersion:
        return True, Version("0")


def _ray_order(results: Results) -> tuple[bool, Version]:
    return version_order(results.versions.get("ray", ""))


def build_table(runs: Sequence[Results], expected: Sequence[str] = ()) -> Table:
    if not runs and not expected:
        raise InputError("there is no result file to show")
    columns, seen = [], Counter[str]()
    for results in sorted(runs, key=_ray_order):
        seen[results.cell] += 1
        repeat = f" ({seen[results.cell]})" if seen[results.cell] > 1 else ""
        columns.append(Column(results.cell + repeat, results))
    columns += [Column(name, None) for name in dict.fromkeys(expected) if name not in seen]
    ids = sorted({case for results in runs for case in results.cases})
    return Table(
        columns,
        [Row(id, [c.results.cases.get(id) if c.results else None for c in columns]) for id in ids],
    )
