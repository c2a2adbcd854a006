"""Reads what a user says of an observation's parts, and checks it against the spaces."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, cast

from rlconform.core.errors import InputError
from rlconform.core.tables import suggestion
from rlconform.probe.protocol import AgentSpaces, Space
from rlconform.probe.protocol import layouts as words
from rlconform.probe.protocol.layouts import MASK, UNUSED, VECTOR, name_of, parts, readings, stated

_USUAL = ("HWC", "CHW", "HW", "THWC", "TCHW", VECTOR, MASK, UNUSED)
_OTHER_NAMES = {"channels_last": "HWC", "channels_first": "CHW", "flat": VECTOR}
_INDEX = re.compile(r"""\[\s*['"]?(.*?)['"]?\s*\]""")


def _layout(where: str, name: str, text: Any) -> str:
    word = str(text).strip()
    axes = re.sub(r"[\s,()]", "", word.upper())
    if {"H", "W"} <= set(axes) <= set("HWCT") and len(set(axes)) == len(axes):
        return axes
    word = _OTHER_NAMES.get(word.lower().replace("-", "_"), word.lower())
    if word not in _USUAL:
        raise InputError(f"{where}: {text!r} is no layout for {name}; {suggestion(word, _USUAL)}")
    return word


def parse_layouts(where: str, table: Mapping[str, Any], above: str = "") -> dict[str, str]:
    """A part is named as in `cam`, `obs.car.cam` or `obs['cam']`. Tables may nest."""
    found: dict[str, str] = {}
    for key, value in table.items():
        name = above + _INDEX.sub(r".\1", key.strip())
        if isinstance(value, dict):
            found |= parse_layouts(where, value, f"{name}.")
        else:
            found[name] = _layout(where, name, value)
    return found


def check_layouts(where: str, layouts: Mapping[str, str], agents: Sequence[AgentSpaces]) -> None:
    """Each must name a part of some agent's observation, and fit it."""
    everything = [(name_of(k), part, a) for a in agents for k, part in parts(a["space"])]
    for name, layout in layouts.items() if agents else ():
        named = [(part, agent) for n, part, agent in everything if n in (name, f"obs.{name}")]
        if not named:
            hint = suggestion(f"obs.{name.removeprefix('obs.')}", [n for n, _, _ in everything])
            raise InputError(f"{where}: the observation has no part {name!r}; {hint}")
        for part, agent in named:
            shape = tuple(part.get("shape", ()))
            if "H" in layout and len(layout) != len(shape):
                has = f"the shape {shape}" if shape else "no axes"
                raise InputError(f"{where}: {layout} names {len(layout)} axes; {name} has {has}")
            if layout == MASK and not words.mask_keys(agent["space"], agent["actions"], layouts):
                raise InputError(
                    f"{where}: {name} cannot be the action mask, which has one number for each of "
                    f"the {words.choices(agent['actions'])} discrete choices"
                )


def laid_out(agent: AgentSpaces, layouts: Mapping[str, str]) -> Iterator[tuple[str, Space]]:
    """Each leaf by its name, with its `layout` where that is stated, or it is the action mask."""
    mask = words.mask_keys(agent["space"], agent["actions"], layouts)
    for keys, part in parts(agent["space"]):
        if "spaces" not in part:
            is_mask = mask is not None and keys[: len(mask)] == mask
            layout = MASK if is_mask else stated(layouts, keys)
            yield name_of(keys), cast(Space, {**part, "layout": layout})


def assumed_layouts(leaves: Iterable[tuple[str, Space]]) -> dict[str, str]:
    """The layout that a fix states for each leaf which a remedy could read wrongly."""
    return {
        name: readings(leaf)[0]
        for name, leaf in leaves
        if leaf.get("layout") or len(leaf.get("shape", ())) > 1
    }
