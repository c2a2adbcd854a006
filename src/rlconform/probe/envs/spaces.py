"""Turns spaces into plain values and back, draws from them, and says where a value leaves one."""

from __future__ import annotations

import copy
from typing import Any, Iterator

import numpy as np

from ..protocol import Space, Stray, leaves
from .gym_api import gym


def make_space(spec: Space) -> Any:
    """A space from the plain description that the driver sends."""
    kind, spaces = spec["kind"], gym.spaces
    if kind == "Dict":
        return spaces.Dict({key: make_space(child) for key, child in spec["spaces"].items()})
    if kind == "Tuple":
        return spaces.Tuple([make_space(child) for child in spec["spaces"]])
    if kind == "Box":
        low, high = (
            np.full(spec["shape"], end, spec["dtype"]) for end in (spec["low"], spec["high"])
        )
        return spaces.Box(low, high, dtype=np.dtype(spec["dtype"]).type)
    if kind in ("Sequence", "Graph", "OneOf", "Text"):
        inside = [member and make_space(member) for member in spec["of"]]
        return getattr(spaces, kind)(*([inside] if kind == "OneOf" else inside), **spec["options"])
    start = {"start": spec["start"]} if spec.get("start") else {}
    return getattr(spaces, kind)(spec["n"], **start)


def draw(space: Any, rng: Any) -> Any:
    """A member of the space, from our generator and not from the space's own."""
    spaces = gym.spaces
    if isinstance(space, spaces.Dict):
        return {key: draw(child, rng) for key, child in space.spaces.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(draw(child, rng) for child in space.spaces)
    if isinstance(space, spaces.Discrete):
        return int(getattr(space, "start", 0) + rng.randint(space.n))
    if isinstance(space, spaces.MultiDiscrete):
        return (getattr(space, "start", 0) + rng.randint(space.nvec)).astype(space.dtype)
    if isinstance(space, spaces.MultiBinary):
        return rng.randint(2, size=space.shape).astype(space.dtype)
    if not isinstance(space, spaces.Box):
        seeded = copy.deepcopy(space)
        seeded.seed(int(rng.randint(2**31)))
        return seeded.sample()
    low, high = usable_bounds(space)
    values = rng.uniform(low, high, space.shape)
    return np.asarray(values if space.dtype.kind == "f" else np.rint(values), space.dtype)


def usable_bounds(box: Any) -> tuple[Any, Any]:
    """A Box's bounds, narrowed to a range of 2 where they are infinite or huge."""
    low, high = box.low.astype(float), box.high.astype(float)
    low = np.where(low < -1e6, np.minimum(high, 1) - 2, low)
    return low, np.where(high > 1e6, np.maximum(low, -1) + 2, high)


def _bound(values: Any) -> Any:
    """One number if all are equal, and else nested lists."""
    return values.flat[0].item() if np.all(values == values.flat[0]) else values.tolist()


def spec_of(space: Any) -> Space:
    """The plain description that `make_space` builds the same space from."""
    spaces = gym.spaces
    if isinstance(space, spaces.Dict):
        return {"kind": "Dict", "spaces": {k: spec_of(v) for k, v in space.spaces.items()}}
    if isinstance(space, spaces.Tuple):
        return {"kind": "Tuple", "spaces": [spec_of(child) for child in space.spaces]}
    if isinstance(space, spaces.Box):
        return {
            "kind": "Box",
            "shape": list(map(int, space.shape)),
            "dtype": str(space.dtype),
            "low": _bound(space.low),
            "high": _bound(space.high),
        }
    for kind in ("Discrete", "MultiDiscrete", "MultiBinary"):
        if isinstance(space, getattr(spaces, kind)):
            sizes = np.asarray(getattr(space, "nvec", getattr(space, "n", 0)))
            start = np.asarray(getattr(space, "start", 0))
            return {
                "kind": kind,
                "n": sizes.tolist(),
                "start": start.tolist() if start.any() else 0,
            }
    kind = type(space).__name__
    if kind == "Text":
        lengths = {"min_length": space.min_length, "max_length": space.max_length}
        return {"kind": kind, "of": [], "options": {**lengths, "charset": space.characters}}
    held = {"Sequence": ["feature_space"], "Graph": ["node_space", "edge_space"]}.get(kind, [])
    members = space.spaces if kind == "OneOf" else [getattr(space, name) for name in held]
    described = [None if member is None else spec_of(member) for member in members]
    options = {"stack": True} if getattr(space, "stack", False) else {}
    return {"kind": kind, "of": described, "options": options}


def space_leaves(space: Any) -> Iterator[tuple[tuple[Any, ...], Any]]:
    containers = (gym.spaces.Dict, gym.spaces.Tuple)
    return leaves(space, lambda part: part.spaces if isinstance(part, containers) else None)


def part_of(value: Any, keys: tuple[Any, ...]) -> Any:
    for key in keys:
        value = value[key]
    return value


def replaced(whole: Any, keys: tuple[Any, ...], value: Any) -> Any:
    """A copy of an observation or an action, with one part replaced."""
    if not keys:
        return value
    in_order = isinstance(whole, (tuple, list))
    changed: Any = list(whole) if in_order else dict(whole)
    changed[keys[0]] = replaced(whole[keys[0]], keys[1:], value)
    return tuple(changed) if in_order else changed


def outside(space: Any, value: Any, path: str = "obs") -> Stray | None:
    """The innermost part of a value that its space does not contain."""
    try:
        if space.contains(value):
            return None
    except (TypeError, ValueError):
        pass
    children = space.spaces if isinstance(space, gym.spaces.Tuple) else None
    if isinstance(space, gym.spaces.Dict) and isinstance(value, dict):
        if set(value) != set(space.spaces):
            return {"path": path, "found": f"the keys {list(value)}", "space": str(space)}
        parts = [(key, child, value[key]) for key, child in space.spaces.items()]
    elif isinstance(value, (tuple, list)) and children and len(children) == len(value):
        parts = [(index, child, value[index]) for index, child in enumerate(children)]
    else:
        parts = []
    inner = (outside(child, part, f"{path}[{key!r}]") for key, child, part in parts)
    return next(filter(None, inner), Stray(path=path, found=_summary(value), space=str(space)))


def _summary(value: Any) -> str:
    if isinstance(value, np.ndarray) and value.size and value.dtype.kind in "biuf":
        return f"{value.dtype} of shape {value.shape}, from {value.min()} to {value.max()}"
    return repr(value)[:200]
