"""Checks the value of a user's setting, for any library."""

import difflib
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from rlconform.core.errors import InputError
from rlconform.core.tables import suggestion
from rlconform.probe.protocol import SettingNames

_IN_WORDS = {
    "truth": "true or false",
    "whole": "a whole number",
    "number": "a number",
    "text": "a string",
    "table": "a table",
    "list": "a list",
    "wholes": "a list of whole numbers",
}
_TRUTHS = {"true": "true", "yes": "true", "on": "true", "false": "false", "no": "false"}
_TRUTHS["off"] = "false"
_CLOSE = 0.8


def _kinds_of(value: Any) -> set[str]:
    if isinstance(value, bool):
        return {"truth"}
    if isinstance(value, int | float):
        whole = {"whole"} if value % 1 == 0 else set()
        return {"number", *whole, *({"truth"} if value in (0, 1) else ())}
    if isinstance(value, list):
        return {"list", *({"wholes"} if all(type(item) is int for item in value) else ())}
    return {"table" if isinstance(value, dict) else "text"}


def _meant(value: Any, kinds: Collection[str]) -> str:
    text = str(value).strip()
    if "truth" in kinds and (close := difflib.get_close_matches(text.lower(), _TRUTHS, 1)):
        return _TRUTHS[close[0]]
    items = value if isinstance(value, list) else text.strip("[]").replace(",", " ").split()
    try:
        numbers = [float(item) for item in items]
    except (TypeError, ValueError):
        return ""
    plain = [int(number) if number % 1 == 0 else number for number in numbers]
    if "wholes" in kinds and _kinds_of(plain) & {"wholes"}:
        return str(plain)
    return str(plain[0]) if len(plain) == 1 and _kinds_of(plain[0]) & set(kinds) else ""


def is_typo(word: str, known: Iterable[str]) -> bool:
    return bool(difflib.get_close_matches(word.lower(), [k.lower() for k in known], 1, _CLOSE))


#: Its name in an earlier release.
is_slip = is_typo


def check_value(where: str, name: str, value: Any, known: SettingNames) -> None:
    """`name` is a setting's name, or `model.KEY` for a setting of the model."""
    kinds, words = known["kinds"].get(name), known["words"].get(name, [])
    if value is None or (isinstance(value, dict) and set(value) == {"find"}):
        return
    if kinds and not _kinds_of(value) & set(kinds):
        wanted = " or ".join(_IN_WORDS[k] for k in kinds if k != "whole" or "number" not in kinds)
        hint = f"; did you mean {meant}?" if (meant := _meant(value, kinds)) else ""
        raise InputError(f"{where}: {name} is {value!r}, but should be {wanted}{hint}")
    if isinstance(value, str) and words and value.lower() not in map(str.lower, words):
        raise InputError(f"{where}: {name} is {value!r}; {suggestion(value, words[:6])}")
    for key in value if isinstance(value, dict) else ():
        # Such a table may hold more than its defaults show, so only a near miss is refused.
        if key not in words and is_typo(key, words):
            raise InputError(f"{where}: {name} has no setting {key!r}; {suggestion(key, words)}")


def located(name: str, folder: Path = Path()) -> str:
    """`FILE.py:NAME` with an absolute path, since the probe works in another folder."""
    file, _, attribute = name.rpartition(":")
    if name.endswith(".py"):
        raise InputError(f"{name}: name the class as well, as in {name}:MyClass")
    if not file.endswith(".py"):
        return name
    if not (path := folder / Path(file).expanduser()).is_file():
        raise InputError(f"{file}: no such file")
    return f"{path.absolute()}:{attribute}"
