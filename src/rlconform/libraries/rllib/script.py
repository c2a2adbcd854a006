"""Writes a fix as a training script that needs nothing of rlconform."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rlconform.core import paths
from rlconform.core.errors import InputError
from rlconform.libraries.rllib.advice import Setup
from rlconform.probe.protocol import Space

_FUTURE = "from __future__ import annotations\n"


def literal(value: Any, used: list[str]) -> str:
    """Python source for plain data. Users' text only ever appears inside `repr`."""
    if isinstance(value, dict) and set(value) == {"find"}:
        return _remedy(value["find"], used)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {literal(v, used)}" for key, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(literal(item, used) for item in value) + "]"
    return f"float('{value}')" if isinstance(value, float) and value - value != 0 else repr(value)


def _remedy(name: str, used: list[str]) -> str:
    _, module, function = name.split(".")
    used.append(module)
    return function


def space_source(space: Space) -> str:
    kind = space["kind"]
    if kind == "Dict":
        inside = (
            "{" + ", ".join(f"{k!r}: {space_source(v)}" for k, v in space["spaces"].items()) + "}"
        )
    elif kind == "Tuple":
        inside = "[" + ", ".join(map(space_source, space["spaces"])) + "]"
    elif kind == "Box":
        dtype, shape = f"np.{space['dtype']}".replace("bool", "bool_"), tuple(space["shape"])
        low, high = literal(space["low"], []), literal(space["high"], [])
        if "[" in low + high:
            low, high = (f"np.full({shape}, {end}, {dtype})" for end in (low, high))
        inside = f"{low}, {high}, {shape}, {dtype}"
    else:
        inside = f"{space['n']}" + (f", start={space['start']}" if space.get("start") else "")
    return f"gym.spaces.{kind}({inside})"


def _source(remedy: str) -> str:
    """A remedy for models is one file that stands alone, so that it can be pasted."""
    text = (paths.FIXTURES / "remedies" / f"{remedy}.py").read_text()
    return text.partition(_FUTURE)[2].strip()


def write_script(path: Path, setup: Setup) -> None:
    changes, used = setup["changes"], list[str]()
    values = {
        "steps": [_remedy(f"remedies.observations.{step}", used) for step in changes["wrap"]],
        "remedies": [_remedy(name, used) for name in changes.get("remedies", ())],
        "settings": literal(changes.get("config", {}), used),
        "module": changes.get("module"),
        "observation_space": space_source(setup["space"]),
        "action_space": space_source(setup["actions"]),
    }
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("scripts")),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["repr"] = repr
    template = environment.get_template(f"{setup['adapter']}.py.jinja")
    text = template.render({**setup, **values}, sources=list(map(_source, dict.fromkeys(used))))
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise InputError(f"{path} exists already; name a new file") from None
