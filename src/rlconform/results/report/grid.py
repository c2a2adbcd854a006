"""The table of cases as the page's script takes it: grouped, with what needs attention first."""

from collections import Counter
from collections.abc import Hashable
from typing import Generic, TypeVar

from rlconform.core.grouping import grouped
from rlconform.results.file import CaseResult
from rlconform.results.report.case_ids import parse_case_id
from rlconform.results.report.markup import Fixes, Span, Text, with_code
from rlconform.results.report.table import Row, Table

_Value = TypeVar("_Value", bound=Hashable)
_UNEXPECTED = "unexpected"
#: From the most to the least in need of attention.
_ORDER = (_UNEXPECTED, "known fault", "unsupported", "pass", "not run")


class Numbered(Generic[_Value]):
    """Gives equal values one number, so that the page holds each once."""

    def __init__(self) -> None:
        self._numbers: dict[_Value, int] = {}

    def __call__(self, value: _Value) -> int:
        return self._numbers.setdefault(value, len(self._numbers))

    @property
    def values(self) -> list[_Value]:
        return list(self._numbers)


def _worst(row: Row) -> int:
    labels = (_UNEXPECTED if c.verdict.is_red else c.verdict.label for c in row.cells if c)
    return min(map(_ORDER.index, labels))


def _described(cell: CaseResult, texts: Numbered[str | Text], fixes: Fixes) -> list[int]:
    """The numbers of the case's verdict, and then of each label and its text."""
    plain = {"message": cell.message, **cell.details, "cause": cell.cause}
    rows = {label: with_code(str(text)) for label, text in plain.items()} | {
        "fix": fixes.of_case(cell.fix, cell.id),
        "upstream": with_code(cell.link),
        "run again": (Span("command", cell.command),) if cell.command else (),
    }
    pairs = [(texts(label), texts(text)) for label, text in rows.items() if text]
    return [texts(cell.verdict.label), *(number for pair in pairs for number in pair)]


def grid_data(table: Table, fixes: Fixes) -> dict[str, object]:
    """A group holds the cases of one test, which asks about one property."""
    worst_first = sorted(table.rows, key=lambda row: (_worst(row), not row.differs))
    tests = grouped(worst_first, lambda row: (row.case.suite, parse_case_id(row.id).test))
    suites = list(dict.fromkeys(suite for suite, _ in tests))  # by their worst case, as rows are
    texts = Numbered[str | Text]()
    groups = []
    for (suite, test), rows in sorted(tests.items(), key=lambda item: suites.index(item[0][0])):
        counts = Counter(map(_worst, rows))
        groups.append(
            {
                "suite": suite,
                "property": test.removeprefix("test_").replace("_", " "),
                "counts": [[_ORDER[worst], count] for worst, count in sorted(counts.items())],
                "rows": [
                    {
                        "name": row.case.name,
                        "differs": row.differs,
                        "cells": [cell and _described(cell, texts, fixes) for cell in row.cells],
                    }
                    for row in rows
                ],
            }
        )
    return {"groups": groups, "texts": texts.values}
