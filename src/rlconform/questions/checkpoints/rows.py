"""Reads a file of fixtures/checkpoints into the rows of the checkpoint suite.

docs/checkpoints.md describes the keys.
"""

import functools
import tomllib
from collections.abc import Iterator, Sequence
from typing import Any

from rlconform.core import paths
from rlconform.core.tables import merged
from rlconform.probe.protocol import Recipe
from rlconform.questions.checkpoints.checks import QUESTIONS
from rlconform.questions.checkpoints.jobs import Trip


@functools.cache
def book_of(name: str) -> dict[str, Any]:
    return tomllib.loads((paths.FIXTURES / "checkpoints" / f"{name}.toml").read_text())


def _changes(book: dict[str, Any], algorithm: str, row: dict[str, Any]) -> Recipe:
    changes = Recipe()
    for table in book.get("changes", ()):
        if algorithm in table["algorithms"]:
            changes = merged(changes, {key: table[key] for key in table if key != "algorithms"})
    return merged(changes, row.get("changes", {}))


def _rows(book: dict[str, Any], kind: str, algorithms: Sequence[str]) -> Iterator[tuple[str, Any]]:
    for algorithm in algorithms:
        for row in book.get(kind, ()):
            if algorithm in row.get("algorithms", algorithms) and algorithm not in row.get(
                "but", ()
            ):
                yield algorithm, row


def _case_id(*parts: str) -> str:
    return "-".join(filter(None, parts))


def trips(book_name: str, algorithms: Sequence[str]) -> dict[str, Trip]:
    """By case ID. Where two rows give one case, the first holds."""
    book, found = book_of(book_name), dict[str, Trip]()
    for algorithm, row in _rows(book, "trip", algorithms):
        for way in [*row.get("ways", ()), *row.get("nightly", ())]:
            for question in row.get("questions", QUESTIONS):
                nightly = way in row.get("nightly", ())
                trip = Trip(algorithm, way, question, _changes(book, algorithm, row), nightly)
                found.setdefault(_case_id(algorithm, row.get("name", ""), way, question), trip)
    return found


def lone_policies(book_name: str, algorithms: Sequence[str]) -> dict[str, Trip]:
    book = book_of(book_name)
    return {
        _case_id(algorithm, row.get("name", "")): Trip(
            algorithm, changes=_changes(book, algorithm, row)
        )
        for algorithm, row in _rows(book, "alone", algorithms)
    }


#: For each test argument, the function that gives its rows.
READERS = {"round_trip": trips, "lone_policy": lone_policies}
