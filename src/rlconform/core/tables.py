"""Reads the TOML files that users write, and says what is wrong with them in one line."""

import contextlib
import difflib
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

from rlconform.core.errors import InputError
from rlconform.core.text import read_text

Table = TypeVar("Table", bound=Mapping[str, object])
_Kind = TypeVar("_Kind")
#: msgspec's names of types, in the words of a TOML file.
_WORDS = {
    "str": "a string",
    "array": "a list",
    "object": "a table",
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
}
_WRONG_TYPE = re.compile(r"Expected `([^`]+)`, got `[^`]+` - at `\$\.?([^`]*)`")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None


def suggestion(word: str, known: Iterable[str], *, list_all: bool = True) -> str:
    choices = {choice.lower(): choice for choice in known}
    if close := difflib.get_close_matches(word.lower(), choices, n=1):
        return f"did you mean {choices[close[0]]!r}?"
    return f"the choices are {', '.join(choices.values())}" if list_all else "nothing is like it"


def converted(data: object, kind: type[_Kind], misfit: str = "{path} should be {wanted}") -> _Kind:
    """Raises a ValueError that says, in plain words, which value has the wrong type."""
    import msgspec  # only here: the torch cases run without it

    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        if not (found := _WRONG_TYPE.fullmatch(str(error))):
            raise ValueError(str(error)) from None
        kinds, path = found.groups()
        if kinds == "str" and (in_list := re.fullmatch(r"(.*)\[\d+\]", path)):
            raise ValueError(f"{in_list[1]} should hold strings only") from None
        wanted = " or ".join(_WORDS.get(name, name) for name in kinds.split(" | "))
        path = path.replace("[...]", ": each value")
        raise ValueError(misfit.format(path=path, wanted=wanted)) from None


def validated(where: str, table: object, kind: type[Table]) -> Table:
    """The table, if it fits the TypedDict `kind`. A key that it does not declare is an error."""
    if not isinstance(table, dict):
        raise InputError(f"{where}: should be a table")
    keys = kind.__annotations__
    for key in table:
        if key not in keys:
            raise InputError(f"{where}: unknown key {key!r}; {suggestion(key, keys)}")
    for key in keys:
        if key in vars(kind)["__required_keys__"] and table.get(key) in (None, "", [], {}):
            raise InputError(f"{where}: {key} is missing or empty")
    try:
        # The torch cases run without msgspec. All but the types of the values is checked then.
        with contextlib.suppress(ModuleNotFoundError):
            converted(table, kind)
    except ValueError as error:
        raise InputError(f"{where}: {error}") from None
    return cast(Table, table)


def merged(base: Table, changes: Mapping[str, Any]) -> Table:
    """A table within both is merged too. Any other value of `changes` replaces that of `base`."""
    result: dict[str, Any] = dict(base)
    for key, value in changes.items():
        deep = isinstance(value, dict) and isinstance(result.get(key), dict)
        result[key] = merged(result[key], value) if deep else value
    return cast(Table, result)
