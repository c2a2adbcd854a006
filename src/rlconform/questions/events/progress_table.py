"""Reads progress.csv, also after a spreadsheet has saved it again."""

import contextlib
import csv
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from rlconform.core.errors import InputError
from rlconform.core.text import open_text
from rlconform.questions.events.blocks import MOST_ROWS, SB3_STEP, TUNE_TEXT, Block, UnknownOrigin

_STEPS = ("training_iteration", SB3_STEP)
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[-+]?inf|nan")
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
            if any(step in names for step in _STEPS):
                return names, delimiter, number
    raise UnknownOrigin(
        f"{path.name} has no header with a column named {' or '.join(_STEPS)}, as Tune and "
        "Stable-Baselines3 write it"
    )


def _spelling(text: str, delimiter: str, where: str) -> str | None:
    """The cell's number as Python spells it, or None if it holds none."""
    text = unicodedata.normalize("NFKC", text).lower()
    if delimiter != "," and text.count(",") == 1 and "." not in text:
        text = text.replace(",", ".")  # a spreadsheet that avoids commas uses them for decimals
    if _PLAIN.fullmatch(text):
        return text
    if _FORMATTED.fullmatch(text):
        raise InputError(f"{where} is {text!r}; save the numbers unformatted, or use the JSON log")
    return None


class _Table:
    def __init__(self, names: list[str], delimiter: str) -> None:
        self.names, self.delimiter = names, delimiter
        self.numeric: set[str] = set()
        #: For each column with text in it: where its first such cell is, and what it holds.
        self.first_text: dict[str, str] = {}

    def block(self, places: list[str], rows: list[list[str]]) -> Block:
        block = Block(places, {})
        for name, cells in zip(self.names, zip(*rows, strict=True), strict=True):
            if name in TUNE_TEXT:
                block.columns[name] = cells
            elif name:
                block.columns[name], block.spellings[name] = self._column(name, cells, places)
        return block

    def _column(
        self, name: str, cells: Sequence[str], places: list[str]
    ) -> tuple[Sequence[object], Sequence[str]]:
        with contextlib.suppress(ValueError):
            numbers = list(map(float, cells))
            if "_" not in "".join(cells):  # Python takes an ID such as 12_001 for a number
                self.numeric.add(name)
                return numbers, cells
        values: list[object] = []
        spellings = []
        for cell, place in zip(cells, places, strict=True):
            where = f"{place}, column {name}"
            spelling = _spelling(cell, self.delimiter, where) if cell else None
            spellings.append(spelling or "")
            if spelling:
                self.numeric.add(name)
                values.append(float(spelling))
            else:
                values.append({"true": True, "false": False, "": None}.get(cell.lower(), cell))
                if cell:
                    self.first_text.setdefault(name, f"{where} is {cell!r}")
        return values, spellings


def _rows(
    path: Path, file: Iterator[str], table: _Table, header_line: int, notes: list[str]
) -> Iterator[tuple[str, list[str]]]:
    names, has_seen_ids = table.names, False
    # A short row is an error only if another row follows it.
    row_error = None
    step_at = next(names.index(step) for step in _STEPS if step in names)
    # Tune puts a date and IDs in each row. A spreadsheet's row of totals has none.
    # The first column is ignored, because it may hold that row's label.
    id_columns = [index for index, name in enumerate(names) if index and name in TUNE_TEXT]
    rows = csv.reader(file, delimiter=table.delimiter, skipinitialspace=True)
    for row in rows:
        cells = list(map(str.strip, row))
        if cells:
            cells[-1] = cells[-1].strip("\x1a")
        if not any(cells) or cells == names:
            continue
        if row_error:
            raise row_error
        where = f"{path}, line {header_line + rows.line_num}"
        if any(cells[len(names) :]) or len(cells) <= step_at:
            row_error = InputError(f"{where} has {len(cells)} fields, and the header {len(names)}")
            if len(cells) > len(names):
                raise row_error
            continue
        cells = (cells + [""] * (len(names) - len(cells)))[: len(names)]
        if any(cells[index] for index in id_columns):
            has_seen_ids = True
        elif has_seen_ids:
            notes.append(f"{where} lacks the date and IDs of a result, and was left out.")
            continue
        yield where, cells
    if row_error:
        notes.append(f"The last line of {path.name} is cut short, and was left out.")


def read_progress_table(path: Path, notes: list[str]) -> Iterator[Block]:
    csv.field_size_limit(2**31 - 1)  # a histogram is one long field
    with open_text(path) as file:
        try:
            names, delimiter, header_line = _header(path, file)
            table = _Table(names, delimiter)
            rows = _rows(path, file, table, header_line, notes)
            while batch := list(itertools.islice(rows, MOST_ROWS)):
                yield table.block([place for place, _ in batch], [cells for _, cells in batch])
        except csv.Error as error:
            raise InputError(f"{path}: {error}") from None
    mixed = [text for name, text in table.first_text.items() if name in table.numeric]
    notes += [f"{text}, and was left out." for text in mixed]
