"""Sums up the values in which two states differ."""

from __future__ import annotations

import numpy as np

from ...protocol.checkpoints import REPLAY, WEIGHTS, Loss
from ..digest import as_array
from .members import is_torch
from .walk import ATTRIBUTE, State, Value, same


def changed(state: State, other: State) -> State:
    """The values of `state` that `other` lacks or does not share."""
    return {path: value for path, value in state.items() if not same(value, other.get(path))}


def grouped(lost: State) -> list[State]:
    """The weights of one network or optimizer make one group, and so does all stored experience."""
    groups: dict[object, State] = {}
    for path, value in lost.items():
        key = {WEIGHTS: (WEIGHTS, *path[:-1][:2]), REPLAY: REPLAY}.get(value.part, path)
        key = (ATTRIBUTE, *path[:2]) if value.holder == ATTRIBUTE else key
        groups.setdefault(key, {})[path] = value
    return list(groups.values())


def no_longer_trainable(saved: State, restored: State) -> State:
    """The tensors of `restored` that an optimizer trained before the save, and now cannot."""
    trained = (p for p, v in saved.items() if is_torch(v.held, "Tensor") and not v.untrainable)
    return {p: restored[p] for p in trained if p in restored and restored[p].untrainable}


def is_rounded(value: Value, other: Value | None) -> bool:
    """Whether `other` is `value` in 32 bits."""
    return same(value._replace(held=as_array(value.held).astype(np.float32)), other)


def _as_text(value: Value | None, other: Value | None) -> str:
    """The value for a message, with an element or enough digits to tell it from `other`."""
    if value is None:
        return "missing"
    numbers = as_array(value.held).reshape(-1)
    if numbers.size != 1:
        others = numbers if other is None else as_array(other.held).reshape(-1)
        unlike = numbers[numbers != others] if numbers.shape == others.shape else numbers[:0]
        shown = unlike if unlike.size else numbers
        return f"[{shown[0]:.9g}, ...]" if shown.size else "[]"
    close = (
        other is not None
        and as_array(other.held).size == 1
        and f"{numbers[0]:.6g}" == f"{as_array(other.held).flat[0]:.6g}"
    )
    return repr(numbers[0].item()) if close else f"{numbers[0]:.6g}"


def loss_of(group: State, restored: State, changes_update: bool | None) -> Loss:
    path, value = next(iter(group.items()))
    return Loss(
        path=".".join(path),
        part=value.part,
        count=len(group),
        saved=_as_text(value, restored.get(path)),
        restored=_as_text(restored.get(path), value),
        changes_update=changes_update,
    )
