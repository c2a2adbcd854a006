"""Records a twin's updates, and ends the twin when there are enough.

A row is one sample's way through one linear layer. Its input and the gradient at its output are
each kept as one number, a fixed projection, so that the driver can tell which rows have changed.
"""

from __future__ import annotations

import functools
import importlib
import json
import os
import threading
from collections import Counter
from typing import Any, Hashable, Iterable

from ...tracer import processes
from ..facts import where
from . import twin

#: A twin ends once it has `_UPDATES` updates or enough rows of one layer, and `_STEPS` steps.
_UPDATES, _STEPS = 128, 60
#: An optimizer may not step until much later. A twin waits this many updates for it at most.
_MOST_UPDATES = 400
_NUMBERS_OF_A_GRADIENT = 64
#: A twin that learns takes steps of at least this size, so that few of them show in its actions.
LEAST_STEP = 2e-3

_layers: dict[Hashable, int] = {}
_row_counts: Counter[int] = Counter()
_rows: list[Any] = []
_gradients: list[Any] = []
_updates_at_last_step = 0
#: The optimizers that have yet to step.
waiting: set[int] = set()
#: What the driver reads beside the arrays.
notes: dict[str, Any] = {"updates": 0, "recorded": 0}


def _numpy() -> Any:
    return importlib.import_module("numpy")


@functools.lru_cache(maxsize=None)
def _projection(width: int) -> Any:
    weights = _numpy().random.RandomState(0).uniform(0.5, 1.5, width)
    weights[1::2] *= -1
    return weights


def wants_rows() -> bool:
    return twin.joined() and not twin.settings.prefers and twin.latest_step() >= twin.settings.after


def add_rows(layer: Hashable, inputs: Any, gradient: Any) -> None:
    """Both arrays have their features on the last axis."""
    np, number = _numpy(), _layers.setdefault(layer, len(_layers))
    rows = np.empty((gradient.size // gradient.shape[-1], 5))
    rows[:, :3] = notes["updates"], number, gradient.shape[-1]
    for column, values in ((3, inputs), (4, gradient)):
        rows[:, column] = (values * _projection(values.shape[-1])).sum(-1).ravel()
    _rows.append(rows)
    _row_counts[number] += len(rows)


def sample(gradient: Any) -> Any:
    flat = gradient.reshape(-1)
    return flat[:: len(flat) // _NUMBERS_OF_A_GRADIENT | 1]


def add_update(optimizer: int, gradients: Iterable[Any]) -> None:
    """Call this at each optimizer step, with a `sample` of each gradient."""
    waiting.discard(optimizer)
    steps, settings = twin.total_steps(), twin.settings
    if steps and "first_update" not in notes:
        notes.update(first_update=steps, at=notes.get("at") or where())
    if wants_rows():
        _gradients.extend(gradients)
        notes["recorded"] += 1
    elif settings.prefers and "learnt" not in notes:
        _gradients.extend(gradients)
    notes["updates"] += 1
    if _has_learnt(steps) if settings.prefers else _has_recorded():
        _end()


def before_step() -> None:
    """A twin that has learnt need not finish its rollout."""
    global _updates_at_last_step
    in_a_row, _updates_at_last_step = notes["updates"] - _updates_at_last_step, notes["updates"]
    if twin.settings.prefers and 0 < twin.settings.updates_in_a_row <= in_a_row:
        notes.setdefault("learnt", twin.total_steps())
    if "learnt" in notes and _has_learnt(twin.total_steps()):
        _end()


def _end() -> None:
    _write()
    threading.Event().wait()  # until the twin is ended


def _has_recorded() -> bool:
    recorded = notes["recorded"]
    if twin.settings.updates:
        return bool(recorded >= twin.settings.updates)
    enough = max(_row_counts.values(), default=0) >= twin.settings.rows
    enough = enough or (recorded >= _UPDATES and not twin.settings.length)
    return recorded >= _MOST_UPDATES or (enough and not waiting and twin.latest_step() >= _STEPS)


def _has_learnt(steps: int) -> bool:
    """The twin learns for a while, and then acts for a while."""
    updates = twin.settings.updates
    if "learnt" not in notes:
        long = steps - notes.get("first_update", steps) > 50 * updates
        if long or (notes["updates"] >= updates and steps):
            notes["learnt"] = steps
        return False
    return bool(steps >= notes["learnt"] + 3 * updates)


def _write() -> None:
    if not notes["updates"] or "steps" in notes:
        return
    np = _numpy()
    notes["steps"] = twin.total_steps()
    with open(twin.path("part"), "wb") as file:  # noqa: PTH123
        np.savez(
            file,
            rows=np.concatenate([np.empty((0, 5)), *_rows]),
            gradients=np.concatenate([np.empty(0), *_gradients]),
            notes=json.dumps(notes),
        )
    os.replace(twin.path("part"), twin.path("npz"))  # noqa: PTH105


def install() -> None:
    processes.AT_EXIT.append(_write)
