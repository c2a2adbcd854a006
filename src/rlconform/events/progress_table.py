"""Reads progress.csv, also after a spreadsheet has saved it again."""

import csv
import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

from rlconform.core.errors import InputError
from rlconform.core.text import open_text
from rlconform.events.reference import Rounded

_STEP = "training_iteration"
#: Text that Tune writes, and that may look like a number.
_TEXT_COLUMNS = {"trial_id", "experiment_id", "experiment_tag", "date", "hostname", "node_ip"}
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[-+]?inf")
#: A number with separators, a unit or a sign of its own, which cannot be read without guessing.
_FORMATTED = re.compile(
    r"[-+(\u2212$\u20ac\u00a3'\s]*\d[\d.,'\u2019\s]*([eE][-+]?\d+)?[-%)$\u20ac\s]*"
)
_LINES_BEFORE_HEADER = 20


def _header(path: Path, file: Iterator[str]) -> tuple[list[str], str, int]:
    for number, line in zip(range(1, _LINES_BEFORE_HEADER + 1), file, strict=False):
        for delimiter in ",;\t|":
            names = [
                name.strip()
                for name in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            ]
            if _STEP in names:
                return names, delimiter, number
    raise InputError(f"{path} has no header with a column named {_STEP}, as Tune writes it")


def _number(text: str, delimiter: str, where: str) -> float | None:
    text = unicodedata.normalize("NFKC", text)
    if delimiter != "," and text.count(",") == 1 and "." not in text:
        text = text.replace(",", ".")  # a spreadsheet that avoids commas uses them for decimals
    if not _PLAIN.fullmatch(text):
        if _FORMATTED.fullmatch(text):
            raise InputError(
                f"{where} is {text!r}; save the numbers unformatted, or use result.json"
            )
        return None
    value = Rounded(text)
    exponent = Decimal(text).as_tuple().exponent
    value.slack = 0.5 * 10.0 ** min(exponent, 30) if isinstance(exponent, int) else 0.0
    return value


def _is_stamped(names: list[str], cells: list[str]) -> bool:
    """Tune puts a date and IDs in each row. A row of sums has none, and its label comes first."""
    return any(c for name, c in zip(names[1:], cells[1:], strict=False) if name in _TEXT_COLUMNS)


def read_progress_table(path: Path, notes: list[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    if not path.stat().st_size:
        return
    csv.field_size_limit(2**31 - 1)  # a histogram is one long field
    short, stamped = None, False
    numeric: set[str] = set()
    worded: dict[str, str] = {}
    with open_text(path) as file:
        try:
            names, delimiter, offset = _header(path, file)
            rows = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
            for row in rows:
                cells = [cell.strip().strip("\x1a") for cell in row]
                if not any(cells) or cells == names:
                    continue
                if short:
                    raise short
                where = f"{path}, line {offset + rows.line_num}"
                if any(cells[len(names) :]) or len(cells) <= names.index(_STEP):
                    short = InputError(
                        f"{where} has {len(cells)} fields, and the header {len(names)}"
                    )
                    if len(cells) > len(names):
                        raise short
                    continue
                if _is_stamped(names, cells):
                    stamped = True
                elif stamped:
                    notes.append(f"{where} lacks the date and IDs of a result, and was left out.")
                    continue
                result = {}
                for name, cell in zip(names, cells, strict=False):
                    if name and name not in _TEXT_COLUMNS:
                        result[name] = _number(cell, delimiter, f"{where}, column {name}")
                        if result[name] is not None:
                            numeric.add(name)
                        elif cell.lower() not in ("", "nan"):
                            worded.setdefault(name, f"{where}, column {name} is {cell!r}")
                yield where, result
        except csv.Error as error:
            raise InputError(f"{path}: {error}") from None
    notes += [f"{worded[name]}, and was left out." for name in worded if name in numeric]
    if short:
        notes.append(f"The last line of {path.name} is cut short, and was left out.")
