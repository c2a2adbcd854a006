"""Places each benchmark's ratios, cell by cell, on one logarithmic axis."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from rlconform.results.ratios import Speed
from rlconform.results.report.case_ids import parse_case_id
from rlconform.results.report.table import Table

#: Told apart by most colour-blind readers. A cell also has its own line within a row.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_HIGHLIGHTS = 3


@dataclass(frozen=True)
class Mark:
    cell: str
    colour: str
    #: Another library's algorithm, where it is timed on the row's network.
    algorithm: str
    speed: Speed


@dataclass(frozen=True)
class Comparison:
    """One benchmark, in each cell and each library that timed it."""

    id: str
    marks: list[Mark]

    @property
    def name(self) -> str:
        return self.id.partition("::")[2] or self.id

    @property
    def gap(self) -> float:
        """The factor by which its slowest mark surely exceeds its fastest."""
        return max(m.speed.low for m in self.marks) / min(m.speed.high for m in self.marks)


@dataclass(frozen=True)
class Chart:
    #: The cells that measured anything, each with its colour and hardware.
    cells: list[tuple[str, str, str]]
    #: Each benchmark's ID, and its speed in each of `cells`.
    rows: list[tuple[str, list[Speed | None]]]
    ticks: list[float]

    def place(self, ratio: float) -> str:
        first, last = self.ticks[0], self.ticks[-1]
        return f"{100 * math.log(ratio / first) / math.log(last / first):.2f}%"

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """Merges rows whose IDs differ only by a leading algorithm. Our own trainers come last."""
        ids = {id for id, _ in self.rows}
        marks: defaultdict[str, list[Mark]] = defaultdict(list)
        for id, speeds in self.rows:
            algorithm = parse_case_id(id).algorithm
            shared = id.replace(f"[{algorithm}-", "[", 1)
            if not algorithm or shared not in ids:
                algorithm, shared = "", id
            marks[shared] += [
                Mark(cell, colour, algorithm, speed)
                for (cell, colour, _), speed in zip(self.cells, speeds, strict=True)
                if speed
            ]
        return [
            Comparison(id, sorted(marks[id], key=lambda mark: mark.algorithm))
            for id in sorted(marks, key=lambda id: (parse_case_id(id).is_control, id))
        ]

    @property
    def highlights(self) -> list[Comparison]:
        """The libraries' benchmarks whose marks differ most, or else whose ratios are highest."""

        def rank(row: Comparison) -> tuple[bool, float, float]:
            return parse_case_id(row.id).is_control, -max(row.gap, 1), -row.marks[0].speed.ratio

        return sorted(self.comparisons, key=rank)[:_HIGHLIGHTS]


def build_chart(table: Table) -> Chart | None:
    measured = [(c.name, s) for c in table.columns if c.results and (s := c.results.speeds())]
    if not measured:
        return None
    every = [speed for _, speeds in measured for speed in speeds.values()]
    least = math.floor(math.log2(min(1, *(speed.low for speed in every))))
    most = math.ceil(math.log2(max(2, *(speed.high for speed in every))))
    return Chart(
        cells=[
            (name, _COLOURS[number % len(_COLOURS)], next(iter(speeds.values())).hardware)
            for number, (name, speeds) in enumerate(measured)
        ],
        rows=[
            (row.id, [speeds.get(row.id) for _, speeds in measured])
            for row in table.rows
            if any(row.id in speeds for _, speeds in measured)
        ],
        ticks=[2.0**power for power in range(least, most + 1)],
    )
