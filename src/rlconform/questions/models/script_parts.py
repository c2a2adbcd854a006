"""The parts of a generated script: plain values, spaces, and imports of the user's own code."""

import keyword
import math
from collections.abc import Collection
from pathlib import Path
from typing import Any

from rlconform.core.errors import InputError
from rlconform.probe.protocol import Space
from rlconform.questions.models.source_text import Import


def literal(value: Any, used: list[str], users: "UserImports | None" = None) -> str:
    """Python source for plain data. The user's text only ever appears inside `repr`."""
    if isinstance(value, dict) and set(value) == {"find"}:
        name = value["find"]
        return users.name(name) if users and ":" in name else remedy_named(name, used)
    if isinstance(value, dict):
        return _dict_source({key: literal(item, used, users) for key, item in value.items()})
    if isinstance(value, list):
        return "[" + ", ".join(literal(item, used, users) for item in value) + "]"
    is_inf_or_nan = isinstance(value, float) and not math.isfinite(value)
    return f"float('{value}')" if is_inf_or_nan else repr(value)


def _dict_source(sources: dict[Any, str]) -> str:
    return "{" + ", ".join(f"{key!r}: {source}" for key, source in sources.items()) + "}"


def remedy_named(name: str, used: list[str]) -> str:
    """The script's name for `remedies.MODULE.NAME`. Adds the module to `used`."""
    _, module, function = name.split(".")
    used.append(module)
    return function


def space_source(space: Space) -> str:
    kind = space["kind"]
    if kind == "Dict":
        inside = _dict_source({key: space_source(part) for key, part in space["spaces"].items()})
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


def _is_importable(words: list[str]) -> bool:
    return all(word.isidentifier() and not keyword.iskeyword(word) for word in words)


class UserImports:
    """Imports the user's own code, under names that mean nothing else in the script."""

    def __init__(self, folders: list[Path], taken: Collection[str]) -> None:
        self.folders, self.taken = folders, set(taken)
        self.imports: list[Import] = []

    def _module(self, source: str) -> str:
        if not source.endswith(".py"):
            return source
        file = Path(source).with_suffix("")
        outside = next(folder for folder in file.parents if not (folder / "__init__.py").exists())
        root = next((folder for folder in self.folders if outside.is_relative_to(folder)), outside)
        words = [word for word in file.relative_to(root).parts if word != "__init__"]
        if not _is_importable(words):
            words = list(file.relative_to(outside).parts)
        if not _is_importable(words):
            raise InputError(f"a script cannot import {source}; give it a name that Python allows")
        return ".".join(words)

    def module(self, source: str) -> None:
        self.imports.append((self._module(source), "", ""))

    def name(self, source: str) -> str:
        module, _, attribute = source.rpartition(":")
        first, dot, rest = attribute.partition(".")
        module = self._module(module)
        known = [alias or n for m, n, alias in self.imports if (m, n) == (module, first)]
        if not known:
            alias = first
            while alias in self.taken:
                alias = f"Own{alias}" if first[0].isupper() else f"own_{alias}"
            self.taken.add(alias)
            self.imports.append((module, first, alias * (alias != first)))
            known = [alias]
        return known[0] + dot + rest


#: Its name in earlier releases.
Users = UserImports


def create(path: Path, text: str) -> None:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise InputError(f"{path} exists already; name a new file") from None
