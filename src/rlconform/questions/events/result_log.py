"""Reads one JSON result a line: Tune's result.json, or Stable-Baselines3's progress.json."""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path

from rlconform.core.errors import InputError
from rlconform.core.text import open_text
from rlconform.questions.events.blocks import MOST_ROWS, SB3_STEP, TUNE_STEPS, Block


def _flattened(result: dict[str, object]) -> dict[str, object]:
    if dict not in map(type, result.values()):
        return result
    flat = {}
    for key, value in result.items():
        if isinstance(value, dict):
            flat.update({f"{key}/{inner}": item for inner, item in _flattened(value).items()})
        else:
            flat[key] = value
    return flat


def _results(path: Path, notes: list[str]) -> Iterator[tuple[str, dict[str, object]]]:
    cut_line_error = None
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            if not (text := line.strip().strip("\ufeff\x1a")):
                continue
            if cut_line_error:
                raise cut_line_error
            where = f"{path}, line {number}"
            problem = f"{where} is not one JSON object, but each line should be one"
            try:
                result = json.loads(text)
                if not isinstance(result, dict):
                    raise InputError(problem)
                if path.name == "result.json":
                    result.pop("config", None)  # large, and never logged
                flat = _flattened(result)
            except (ValueError, RecursionError) as error:
                cut_line_error = InputError(f"{problem}: {error}")
                if not text.startswith("{") or text.count("{") <= text.count("}"):
                    raise cut_line_error from None
                continue
            yield where, flat
    if cut_line_error:
        notes.append(f"The last line of {path.name} is cut short, and was left out.")


def read_result_log(path: Path, notes: list[str]) -> Iterator[Block]:
    """A cut last line is a note; any other bad line is an error."""
    for keys, alike in itertools.groupby(_results(path, notes), lambda row: list(row[1])):
        while rows := list(itertools.islice(alike, MOST_ROWS)):
            columns = zip(*(result.values() for _, result in rows), strict=True)
            yield Block([place for place, _ in rows], dict(zip(keys, columns, strict=True)))


def is_other_json(path: Path) -> bool:
    """Whether the file is JSON, as one document or one a line, that never names a step."""
    with open_text(path) as file:
        text = file.read()
    try:
        json.JSONDecoder().raw_decode(text.lstrip())
    except (ValueError, RecursionError):
        return False
    return not any(key in text for key in (*TUNE_STEPS, SB3_STEP))
