"""Whether a leaf of an observation is meant as an image, a mask, or plain numbers.

A layout names an image's axes in order: H height, W width, C channels, T stacked frames.
"""

from __future__ import annotations

import math
import re
from typing import Any, Iterator, Mapping, Sequence

#: Numbers with no geometry, however many axes hold them.
VECTOR = "vector"
#: It says which actions are legal.
MASK = "mask"
#: The model is not meant to read it.
UNUSED = "unused"

_MOST_COLOURS = 4
#: Lengths of an array's shorter side. Below `_GRID` it is likeliest a table of numbers. Below
#: `_LARGE_GRID` it may still be one. From `_PICTURE` on it is likeliest a picture.
_GRID, _LARGE_GRID, _PICTURE = 5, 8, 32
_HUGE = 1e6
_MASK_NAME = re.compile(
    r"(?i)(act(ion)?s?_?)?masks?|(legal|valid|avail|available|allowed)_?(act(ion)?s?|moves?)?(_?mask)?"
)


def flat(value: Any) -> list[Any]:
    return [x for item in value for x in flat(item)] if isinstance(value, list) else [value]


def readings(leaf: Mapping[str, Any]) -> list[str]:
    """The layouts that a leaf may have, the likeliest first. A layout that the user states wins."""
    if leaf.get("layout"):
        return [leaf["layout"]]
    shape = list(leaf["shape"]) if leaf["kind"] == "Box" else []
    if len(shape) == 2 and leaf["dtype"] == "uint8":
        is_board = max(flat(leaf.get("high", 255))) < 255 and min(shape) < _PICTURE
        return [VECTOR, "HW"] if is_board else ["HW"]
    if len(shape) == 3:
        return _three_axes(leaf, shape)
    if len(shape) != 4:
        return [VECTOR]
    if min(shape[:2]) > max(*shape[2:], _LARGE_GRID - 1):
        return ["HWCT"]
    return [name if name == VECTOR else f"T{name}" for name in _three_axes(leaf, shape[1:])]


def _orders(first: int, middle: int, last: int) -> list[str]:
    """The layouts of three axes, likeliest first. Two equal axes or a short one decide it."""
    if first == middle:
        return ["HWC"]
    if middle == last:
        return ["CHW"]
    if last <= _MOST_COLOURS < first or 3 * last <= min(first, middle):
        return ["HWC"]
    if first <= _MOST_COLOURS < last or 3 * first <= min(middle, last):
        return ["CHW"]
    squarer_in_front = abs(math.log(first / middle)) <= abs(math.log(middle / last))
    return ["HWC", "CHW"] if squarer_in_front else ["CHW", "HWC"]


def _three_axes(leaf: Mapping[str, Any], shape: list[int]) -> list[str]:
    orders = _orders(*shape)
    short, long = sorted(shape[orders[0].index(side)] for side in "HW")
    if short < _GRID:
        return [VECTOR, "HWC", "CHW"]
    low, high = min(flat(leaf.get("low", 0))), max(flat(leaf.get("high", 1)))
    few_channels = shape[orders[0].index("C")] <= _MOST_COLOURS
    is_bytes = leaf["dtype"] == "uint8"
    if short >= _PICTURE and (few_channels or is_bytes or short == long):
        return orders
    if max(-low, high) > _HUGE:
        return [VECTOR, *orders]
    is_grid = is_bytes or short == long or (low >= 0 and long <= 2 * short)
    if not is_grid:
        return [VECTOR, *orders]
    return orders if short >= _LARGE_GRID and len(orders) == 1 else [*orders, VECTOR]


def is_image(leaf: Mapping[str, Any]) -> bool:
    return "H" in readings(leaf)[0]


def name_of(keys: Sequence[Any]) -> str:
    """A part of an observation as users name it: `obs`, or `obs.car.lights`."""
    return ".".join(["obs", *map(str, keys)])


def stated(layouts: Mapping[str, str], keys: Sequence[Any]) -> str:
    """What the user says of this part, or of one that holds it. `obs.` may be left out."""
    for length in range(len(keys), -1, -1):
        name = name_of(keys[:length])
        if found := layouts.get(name) or layouts.get(name[len("obs.") :]):
            return found
    return ""


def parts(space: Mapping[str, Any], keys: tuple[Any, ...] = ()) -> Iterator[tuple[Any, Any]]:
    """A described space and all that it holds, each with its keys. A Dict's keys are sorted."""
    yield keys, space
    inside = space.get("spaces", ())
    for key in sorted(inside, key=str) if isinstance(inside, Mapping) else range(len(inside)):
        yield from parts(inside[key], (*keys, key))


def _mask_size(space: Mapping[str, Any]) -> int:
    """How many numbers of a mask it can hold. A MultiDiscrete counts only if it is all bits."""
    sizes = {"Box": "shape", "MultiBinary": "n"}
    found = [part for _, part in parts(space) if part["kind"] in sizes]
    bits = [part for _, part in parts(space) if part["kind"] == "MultiDiscrete"]
    return sum(math.prod(flat(part[sizes[part["kind"]]])) for part in found) + sum(
        len(flat(part["n"])) for part in bits if set(flat(part["n"])) == {2}
    )


def choices(actions: Mapping[str, Any]) -> int:
    """How many numbers a mask of this action space has."""
    return sum(sum(flat(part["n"])) for _, part in parts(actions) if "Discrete" in part["kind"])


def mask_like(space: Mapping[str, Any], layouts: Mapping[str, str]) -> Iterator[tuple[Any, int]]:
    """The keys and size of each part that the user calls a mask, or else that is named like one."""
    found = [(keys, part) for keys, part in parts(space) if keys]
    said = [(keys, part) for keys, part in found if stated(layouts, keys) == MASK]
    named = [
        (keys, part)
        for keys, part in found
        if _MASK_NAME.fullmatch(str(keys[-1])) and not stated(layouts, keys)
    ]
    named.sort(key=lambda each: "mask" not in str(each[0][-1]).lower())
    return ((keys, _mask_size(part)) for keys, part in said or named)


def mask_keys(
    space: Mapping[str, Any], actions: Mapping[str, Any], layouts: Mapping[str, str]
) -> tuple[Any, ...] | None:
    """Where an observation holds its action mask: one number for each discrete choice."""
    fitting = (keys for keys, size in mask_like(space, layouts) if size == choices(actions) > 0)
    return next(fitting, None)
