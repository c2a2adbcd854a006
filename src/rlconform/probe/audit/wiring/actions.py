"""Tells whether an action lies in its space, whatever its type of array."""

from __future__ import annotations

from typing import Any


def why_outside(space: Any, action: Any) -> str | None:
    """Returns "" for an action in the space, and None where that cannot be told."""
    import numpy as np

    kind, parts = type(space).__name__, getattr(space, "spaces", None)
    if kind in ("Dict", "Tuple") and isinstance(action, (dict, tuple, list)):
        keys = list(action) if isinstance(action, dict) else range(len(action))
        answers = [why_outside(parts[key], action[key]) for key in keys]  # type: ignore[index]
        return next(filter(None, answers), None if None in answers else "")
    if kind == "Box":
        low, high = space.low, space.high
    elif kind == "MultiBinary":
        low, high = np.zeros(space.shape), np.ones(space.shape)
    elif kind in ("Discrete", "MultiDiscrete"):
        low = np.asarray(getattr(space, "start", 0))
        high = low + (space.n if kind == "Discrete" else space.nvec) - 1
    else:
        return None
    try:
        values = np.asarray(action.tolist() if hasattr(action, "tolist") else action, float).ravel()
    except (TypeError, ValueError):  # such as the actions of several agents, by name
        return None
    low, high = (np.ravel(bound).astype(float) for bound in np.broadcast_arrays(low, high))
    if values.size != low.size:
        return None
    inside = (values >= low - 1e-5 * (1 + abs(low))) & (values <= high + 1e-5 * (1 + abs(high)))
    if kind != "Box":
        inside &= values == values.round()
    if inside.all():
        return ""
    i = int(inside.argmin())
    return f"{values[i]:.4g}, but should get {low[i]:g} to {high[i]:g}"
