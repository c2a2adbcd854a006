"""Reads result.json, in which Tune writes one result a line."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rlconform.core.errors import InputError
from rlconform.core.text import open_text


def read_result_log(path: Path, notes: list[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each result, with its place. A cut last line is a note; any other bad line is an error."""
    cut = None
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            if not (text := line.strip().strip("\ufeff\x1a")):
                continue
            if cut:
                raise cut
            where = f"{path}, line {number}"
            try:
                result = json.loads(text)
            except (ValueError, RecursionError) as error:
                cut = InputError(f"{where} is not one JSON object, as Tune writes it: {error}")
                if not text.startswith("{") or text.count("{") <= text.count("}"):
                    raise cut from None
                continue
            if not isinstance(result, dict):
                raise InputError(f"{where} is not one JSON object, as Tune writes it")
            yield where, result
    if cut:
        notes.append(f"The last line of {path.name} is cut short, and was left out.")
