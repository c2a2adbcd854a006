"""Describes Gymnasium's spaces in plain values, and says where a value leaves one."""

from __future__ import annotations

from typing import Any

import numpy as np
from rlconform_fixtures.envs import gym


def _bound(values: Any) -> Any:
    return values.flat[0].item() if np.all(values == values.flat[0]) else values.tolist()


def spec_of(space: Any) -> dict[str, Any]:
    """The plain description that `make_space` builds the same space from."""
    spaces = gym.spaces
    if isinstance(space, spaces.Dict):
        return {"kind": "Dict", "spaces": {k: spec_of(v) for k, v in space.spaces.items()}}
    if isinstance(space, spaces.Tuple):
        return {"kind": "Tuple", "spaces": [spec_of(child) for child in space.spaces]}
    if isinstance(space, spaces.Box):
        bounds = {"low": _bound(space.low), "high": _bound(space.high)}
        return {
            "kind": "Box",
            "shape": list(map(int, space.shape)),
            "dtype": str(space.dtype),
            **bounds,
        }
    for kind in ("Discrete", "MultiDiscrete", "MultiBinary"):
        if isinstance(space, getattr(spaces, kind)):
            sizes, start = (
                np.asarray(getattr(space, "nvec", getattr(space, "n", 0))),
                np.asarray(getattr(space, "start", 0)),
            )
            return {
                "kind": kind,
                "n": sizes.tolist(),
                "start": start.tolist() if start.any() else 0,
            }
    raise TypeError(f"rlconform cannot judge a {type(space).__name__} space")


def outside(space: Any, value: Any, path: str = "obs") -> dict[str, str] | None:
    """The innermost part of a value that its space does not contain."""
    try:
        if space.contains(value):
            return None
    except (TypeError, ValueError):
        pass
    children = getattr(space, "spaces", None)
    if isinstance(space, gym.spaces.Dict) and isinstance(value, dict):
        if set(value) != set(space.spaces):
            return {"path": path, "found": f"the keys {list(value)}", "space": str(space)}
        parts = [(key, child, value[key]) for key, child in space.spaces.items()]
    elif isinstance(value, (tuple, list)) and children and len(children) == len(value):
        parts = [(index, child, value[index]) for index, child in enumerate(children)]
    else:
        parts = []
    inner = (outside(child, part, f"{path}[{key!r}]") for key, child, part in parts)
    return next(filter(None, inner), {"path": path, "found": _sketch(value), "space": str(space)})


def _sketch(value: Any) -> str:
    if isinstance(value, np.ndarray) and value.size and value.dtype.kind in "biuf":
        return f"{value.dtype} of shape {value.shape}, from {value.min()} to {value.max()}"
    return repr(value)[:200]
