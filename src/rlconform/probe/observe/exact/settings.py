"""Changes each numeric setting of an algorithm in turn, and sees whether its training changes."""

from __future__ import annotations

from typing import Any

import torch

from ...protocol import Recipe
from ...protocol.exact import SettingEffects
from ...runtime.exceptions import describe
from ...runtime.library import backend_of
from .operations import recorded


def _outcome(recipe: Recipe, seed: int, **varied: float) -> list[Any]:
    """The last weights, and every gradient: Adam's step hardly depends on a gradient's size."""
    with recorded({**recipe, "varied": varied}, seed) as recording:
        steps = [step for update in recording.updates for step in update.steps]
        return [*recording.final.values(), *(g for s in steps for g in s.gradients.values())]


def _same(one: list[Any], other: list[Any]) -> bool:
    return len(one) == len(other) and all(map(torch.equal, one, other))


def _others(value: float) -> list[float]:
    """Values that are as valid. A threshold may have to move far before it matters."""
    if isinstance(value, int):
        return [other for other in (value // 2, value + 1, 2 * value + 1) if other]
    return [value / 2, value / 50] if value else [0.1]


def vary(recipe: Recipe, seed: int, exempt: list[str]) -> SettingEffects:
    settings = backend_of(recipe).numeric_settings(recipe)
    settings = {name: value for name, value in settings.items() if name not in exempt}
    usual, tried, errors = _outcome(recipe, seed), {}, {}
    for name, value in settings.items():
        for other in [] if value is None else _others(value):
            try:
                differs = not _same(usual, _outcome(recipe, seed, **{name: other}))
            except Exception as error:  # it must not hide the other settings
                errors[name] = describe(error)
                break
            tried[name] = f"{value:g} to {other:g}", differs
            if differs:
                break
    unset = [name for name, value in settings.items() if value is None]
    repeats = _same(usual, _outcome(recipe, seed))
    return {"repeats": repeats, "tried": tried, "unset": unset, "errors": errors}
