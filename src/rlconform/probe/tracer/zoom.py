"""Keeps one record's values, and the inputs and outputs of the modules that ran before it."""

from __future__ import annotations

import json
import sys
from typing import Any, TypedDict

from ..runtime import patching
from . import digests, plan, writer

_NUMBERS_KEPT = 20_000
_MOST_ENTRIES = 400
_RECORDS_BEFORE = 2
#: What the modules saw since a few records before the target.
_seen: list[_Entry] = []
_hooks: list[Any] = []


class _Entry(TypedDict):
    label: str
    digest: str
    numbers: list[float]


def _entry(label: str, value: Any) -> _Entry:
    array = digests.as_array(value)
    numeric = array is not None and array.dtype.kind in "fiub"
    numbers = array.flat[:_NUMBERS_KEPT].astype(float).tolist() if numeric else []
    return {"label": label, "digest": digests.digest(value), "numbers": numbers}


def _module_ran(module: Any, inputs: Any, output: Any) -> None:
    if patching.is_compiling():
        return
    if len(_seen) < _MOST_ENTRIES and next(module.children(), None) is None:
        name = f"{type(module).__name__}({module.extra_repr()})"
        for side, value in (("input", inputs), ("output", output)):
            _seen.extend(
                _entry(f"{side} of {name}", v) for v in digests.leaves("", value, {}).values()
            )


def _hook_modules(torch: Any) -> None:
    if not _hooks and not patching.compiler_in_use:  # a new hook would have it compile again
        _hooks.append(torch.nn.modules.module.register_module_forward_hook(_module_ran))


def _recorded(out: writer.TraceWriter, stage: str, values: writer.Values) -> None:
    assert plan.ZOOM
    wanted_stage, number = plan.ZOOM
    if out.records == number - _RECORDS_BEFORE and "torch" in sys.modules:
        _hook_modules(sys.modules["torch"])
    elif out.records == number:
        while _hooks:
            _hooks.pop().remove()
        if stage == wanted_stage:
            own = [_entry(f'"{name}"', value) for name, value in values()]
            plan.append(f"{out.name}.zoom", json.dumps([*_seen, *own[:_MOST_ENTRIES]]))
        _seen.clear()


def install() -> None:
    if plan.ZOOM:
        writer.WATCHERS.append(_recorded)
        if plan.ZOOM[1] <= _RECORDS_BEFORE:
            patching.after_import("torch", _hook_modules)
