"""Reads a library's TOML files: its recipes, and its rows of the learning and checkpoint suites.

A TypedDict describes each kind of file. A key or a name that it does not allow is an error.
"""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints, is_typeddict

from rlconform.core.errors import InputError
from rlconform.core.tables import merged, read_toml, suggestion, validated

#: For a key whose value is a name, or a list or a table of names: the names that exist.
Choices = Mapping[str, Collection[str]]


def read_data_file(
    path: Path, kind: type[Any], algorithms: Collection[str] | None, choices: Choices
) -> dict[str, Any]:
    """The file's tables. Each `[algorithms.NAME]` has inherited from its `like`, or `[common]`.

    `algorithms` are the names that the file may use. None stands for those that it defines.
    """
    document = read_toml(path)
    tables = document.get("algorithms", {})
    defined = list(tables) if isinstance(tables, dict) else []
    known = defined if algorithms is None else algorithms
    _check(
        path, "", document, kind, {"algorithms": known, "but": known, "like": defined, **choices}
    )

    def inherited(name: str, heirs: tuple[str, ...]) -> dict[str, Any]:
        if name in heirs:
            raise InputError(f"{path}, [algorithms.{name}]: like leads back to {name!r}")
        table = dict(tables[name])
        like = table.pop("like", None)
        return merged(inherited(like, (*heirs, name)) if like else common, table)

    common = document.get("common", {})
    return document | {"common": common, "algorithms": {n: inherited(n, ()) for n in defined}}


def _check(path: Path, heading: str, table: Any, kind: type[Any], choices: Choices) -> None:
    """Checks the inner tables first, so that an error names the table that has it."""
    where = f"{path}, [{heading}]" if heading else str(path)
    hints = get_type_hints(kind) if isinstance(table, dict) else {}
    for key in filter(lambda key: key in table, hints):
        for name, inner, inner_kind in _inner_tables(key, table[key], hints[key]):
            _check(path, f"{heading}.{name}".lstrip("."), inner, inner_kind, choices)
    validated(where, table, kind)
    for key in filter(lambda key: key in table, choices):
        for name in [table[key]] if isinstance(table[key], str) else table[key]:
            if name not in choices[key]:
                hint = suggestion(name, choices[key])
                raise InputError(f"{where}: {key} has the unknown name {name!r}; {hint}")


def _inner_tables(key: str, value: object, hint: Any) -> list[tuple[str, object, type[Any]]]:
    """The tables in a value that a TypedDict describes, each with its name and that TypedDict."""
    if is_typeddict(hint):
        return [(key, value, hint)]
    kind = get_args(hint)[-1] if get_origin(hint) is type(value) else Any
    if is_typeddict(kind) and isinstance(value, dict):
        return [(f"{key}.{name}", table, kind) for name, table in value.items()]
    if is_typeddict(kind) and isinstance(value, list):
        return [(f"{key} number {n}", table, kind) for n, table in enumerate(value, 1)]
    return []


def case_name(*parts: str) -> str:
    """A row's part of a case ID: the parts that are not empty, joined by hyphens."""
    return "-".join(filter(None, parts))
