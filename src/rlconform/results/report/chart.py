"""Places each benchmark's ratios, cell by cell, on one logarithmic axis."""

import math
from dataclasses import dataclass

from rlconform.results.ratios import Speed
from rlconform.results.report.table import Table

#: Told apart by most colour-blind readers. A cell also has its own line within a row.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")


@dataclass(frozen=True)
class Chart:
    #: The cells that measured anything, each with its colour and hardware.
    cells: list[tuple[str, str, str]]
    #: Each benchmark's ID and name, and its speed in each of `cells`.
    rows: list[tuple[str, str, list[Speed | None]]]
    ticks: list[float]

    def place(self, ratio: float) -> str:
        first, last = self.ticks[0], self.ticks[-1]
        return f"{100 * math.log(ratio / first) / math.log(last / first):.2f}%"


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
            (row.id, row.case.name, [speeds.get(row.id) for _, speeds in measured])
            for row in table.rows
            if any(row.id in speeds for _, speeds in measured)
        ],
        ticks=[2.0**power for power in range(least, most + 1)],
    )
