"""Reads the TOML files that users write, and says what is wrong with them in one line."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from rlconform.core.errors import InputError
from rlconform.core.text import read_text

_WORDS = {str: "a string", list: "a list", dict: "a table", bool: "true or false", int: "a number"}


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


def check_table(
    where: str, table: object, keys: Mapping[str, type], required: Iterable[str] = ()
) -> None:
    if not isinstance(table, dict):
        raise InputError(f"{where}: should be a table")
    for key, value in table.items():
        if key not in keys:
            raise InputError(f"{where}: unknown key {key!r}; {suggestion(key, keys)}")
        if type(value) is not keys[key]:
            raise InputError(f"{where}: {key} should be {_WORDS[keys[key]]}")
    for key in required:
        if not table.get(key):
            raise InputError(f"{where}: {key} is missing or empty")


def strings(where: str, values: list[Any]) -> list[str]:
    if not all(isinstance(value, str) for value in values):
        raise InputError(f"{where} should hold strings only")
    return values
