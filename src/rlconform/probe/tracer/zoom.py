"""Keeps the values around one record: each module's input and output, and the record's own."""

from __future__ import annotations

import json
import sys
from typing import Any

from ..runtime.patching import after_import
from . import lanes, plan

_NUMBERS_KEPT = 20_000
_MOST_ENTRIES = 400
_BEFORE = 2
#: What the modules saw since a few records before the target.
_seen: list[dict[str, Any]] = []
_hooks: list[Any] = []


def _entry(label: str, value: Any) -> dict[str, Any]:
    array = lanes.as_array(value)
    numeric = array is not None and array.dtype.kind in "fiub"
    numbers = array.flat[:_NUMBERS_KEPT].astype(float).tolist() if numeric else []
    return {"label": label, "digest": lanes.digest(value), "numbers": numbers}


def _module_ran(module: Any, inputs: Any, output: Any) -> None:
    if len(_seen) < _MOST_ENTRIES and next(module.children(), None) is None:
        name = f"{type(module).__name__}({module.extra_repr()})"
        for side, value in (("input", inputs), ("output", output)):
            _seen.extend(
                _entry(f"{side} of {name}", v) for v in lanes.leaves("", value, {}).values()
            )


def _open(torch: Any) -> None:
    if not _hooks:
        _hooks.append(torch.nn.modules.module.register_module_forward_hook(_module_ran))


def _recorded(lane: lanes.Lane, stage: str, values: dict[str, Any]) -> None:
    assert plan.ZOOM
    wanted_stage, number = plan.ZOOM
    if lane.records == number - _BEFORE and "torch" in sys.modules:
        _open(sys.modules["torch"])
    elif lane.records == number:
        while _hooks:
            _hooks.pop().remove()
        if stage == wanted_stage:
            own = [_entry(f'"{name}"', value) for name, value in values.items()]
            plan.append(f"{lane.name}.zoom", json.dumps([*_seen, *own[:_MOST_ENTRIES]]))
        _seen.clear()


def install() -> None:
    if plan.ZOOM:
        lanes.WATCHERS.append(_recorded)
        if plan.ZOOM[1] <= _BEFORE:
            after_import("torch", _open)
