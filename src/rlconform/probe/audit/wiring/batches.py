"""Looks up the rows that a loss is computed from among the observations that were shown."""

from __future__ import annotations

from typing import Any

from .. import facts
from .events import on
from .graph import Graph, mark
from .observations import Observed

_MOST_ROWS = 200_000
_trained_on: set[bytes] = set()
_rows = 0
#: For the first loss that has enough known rows: how many, and how many of them differ.
_first_batch: dict[str, int] | None = None


@on("layer")
def _layer(given: Any, weight: Any, result: Any) -> None:
    if not given.requires_grad and given.is_floating_point() and _rows < _MOST_ROWS:
        mark(result, "batch", given)


def _known_rows(batch: Any) -> list[bytes]:
    """In a critic's row the action follows the observation. A stack's newest frame is last."""
    batch = batch.flatten(1) if batch.dim() == 4 else batch.reshape(-1, batch.shape[-1])
    values = batch.detach().float().cpu().numpy()
    groups = [g for h in Observed.histories.values() for g in (h.later, h.first, h.final)]
    for size in Observed.sizes:
        for columns in (values[:, :size], values[:, -size:]) if size <= values.shape[1] else ():
            rows = [row.tobytes() for row in columns]
            known = [row for row in rows if any(row in group for group in groups)]
            if 2 * len(known) > len(rows):
                return known
    return []


@on("before backward")
def _backward(graph: Graph) -> None:
    global _first_batch, _rows
    batches = {id(batch): batch for batch in graph.marks("batch")} if Observed.sizes else {}
    found = [_known_rows(batch) for batch in batches.values()]
    rows = [row for known in found for row in known]
    _rows += len(rows)
    _trained_on.update(rows)
    if _first_batch is None and (most := max(map(len, found), default=0)) >= 8:
        # Environments that are only evaluated on have no part in it.
        histories = [one for one in Observed.histories.values() if not one.all().isdisjoint(rows)]
        _first_batch = {
            "rows": most,
            "distinct": len(set(rows)),
            "shown": sum(history.count for history in histories),
            "shown_distinct": len(set().union(*(one.all() for one in histories))),
        }


def _coverage() -> list[dict[str, int]]:
    """For each environment: how many observations of each sort there were, and were trained on."""
    found = []
    for history in Observed.histories.values():
        final = history.final - history.later - history.first
        groups = {"first": history.first, "later": history.later, "final": final}
        counts = {name: len(group) for name, group in groups.items()}
        counts.update({f"{n}_trained": len(group & _trained_on) for n, group in groups.items()})
        found.append(counts)
    return found


@on("is in doubt")
def _is_in_doubt() -> bool:
    coverage = _coverage()
    suspect = Observed.changed or any(one["final_trained"] for one in coverage)
    lacks_first = bool(_rows) and not any(one["first_trained"] for one in coverage)
    return suspect and lacks_first and not Observed.stored


@on("report")
def _report() -> None:
    facts.tell("batches", first=_first_batch, coverage=_coverage(), at=Observed.at)
