"""Makes observations for any space, and reads an action as one number."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

#: Makes an observation from a generator. A shift of 0.5 changes every number in it.
Maker = Callable[[Any, float], Any]
#: A bound that is larger than this is treated as infinite.
_WIDEST = 1000


def _kind(space: Any) -> str:
    names = (cls.__name__ for cls in type(space).__mro__ if cls.__module__.startswith("gym"))
    return next(names, "")


def _bounds(space: Any) -> tuple[Any, Any] | None:
    """The upper bound is excluded."""
    kind, start = _kind(space), getattr(space, "start", 0)
    if kind == "Discrete":
        return start, start + space.n
    if kind == "MultiDiscrete":
        return start, start + space.nvec
    if kind == "MultiBinary":
        return 0, 2
    if kind != "Box":
        return None
    low, high = space.low.astype(float), space.high.astype(float)
    no_low, no_high = low < -_WIDEST, high > _WIDEST
    low = np.where(no_low, np.minimum(high - 2, -1), low)
    high = np.where(no_high, np.maximum(low + 2, 1), high)
    return low, high + (np.dtype(space.dtype).kind != "f")


def maker(space: Any, real: Any) -> Maker:
    """Observations get the types of a `real` one. Action masks and text stay as they are in it."""
    if _kind(space) == "Dict" and isinstance(real, dict):
        parts = {
            key: maker(None if "mask" in str(key) else space.spaces.get(key), value)
            for key, value in real.items()
        }
        return lambda random, shift: {key: make(random, shift) for key, make in parts.items()}
    if _kind(space) == "Tuple":
        makers = [maker(*pair) for pair in zip(space.spaces, real)]
        return lambda random, shift: tuple(make(random, shift) for make in makers)
    bounds = _bounds(space)
    if bounds is None:
        return lambda random, shift: real
    like = np.asarray(real)
    low, width = bounds[0], bounds[1] - bounds[0]
    is_integer = np.dtype(space.dtype).kind != "f"

    def make(random: Any, shift: float) -> Any:
        values = low + (random.random_sample(like.shape) + shift) % 1 * width
        values = np.asarray(np.floor(values) if is_integer else values, like.dtype)
        if isinstance(real, (np.ndarray, np.generic)):
            return values if isinstance(real, np.ndarray) else values[()]
        return real.new_tensor(values) if hasattr(real, "new_tensor") else values.tolist()

    return make


def _first_part(space: Any) -> tuple[Any, list[Any]]:
    keys = []
    while _kind(space) in ("Dict", "Tuple"):
        keys.append(next(iter(space.spaces)) if _kind(space) == "Dict" else 0)
        space = space.spaces[keys[-1]]
    return space, keys


def is_continuous(space: Any) -> bool:
    return _kind(_first_part(space)[0]) == "Box"


def action_reader(space: Any) -> Callable[[Any], float]:
    """Gives the first number of a continuous action; of a discrete one, 1 if it is odd, or 0."""
    continuous, keys = is_continuous(space), _first_part(space)[1]

    def read(action: Any) -> float:
        for key in keys:
            action = action[key]
        first = float(np.ravel(action.tolist() if hasattr(action, "tolist") else action)[0])
        return first if continuous else first % 2

    return read
