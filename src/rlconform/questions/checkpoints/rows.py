"""Reads a library's rows of the checkpoint suite. docs/checkpoints.md describes the keys."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Required, TypedDict

from rlconform.core.errors import InputError
from rlconform.core.tables import merged
from rlconform.libraries.data_files import case_name, read_data_file
from rlconform.probe.protocol import Recipe
from rlconform.questions.checkpoints.checks import PARTS, QUESTIONS, UPDATE

ARGUMENTS = ("restore_row", "policy_row")


class _Changes(Recipe):
    algorithms: list[str]


class _PolicyTable(TypedDict, total=False):
    name: str
    algorithms: list[str]
    but: list[str]
    changes: Recipe


class _RestoreTable(_PolicyTable, total=False):
    ways: list[str]
    nightly: list[str]
    questions: list[str]


class _File(TypedDict, total=False):
    usual_way: Required[str]
    changes: list[_Changes]
    trip: list[_RestoreTable]
    alone: list[_PolicyTable]


@dataclass(frozen=True)
class CheckpointRow:
    """One case: an algorithm, the method that restores it, and what is asked of the result."""

    algorithm: str
    method: str = ""
    question: str = ""
    changes: Recipe = field(default_factory=Recipe)
    nightly: bool = False


def read_checkpoint_file(path: Path, known: Collection[str]) -> dict[str, Any]:
    file = read_data_file(path, _File, known, {"questions": [*PARTS, UPDATE]})
    for number, table in enumerate(file.get("trip", ()), 1):
        if not (table.get("ways") or table.get("nightly")):
            raise InputError(f"{path}, [trip number {number}]: it should have ways or nightly")
    return file


def _tables(file: dict[str, Any], kind: str, algorithm: str) -> Iterator[tuple[Any, Recipe]]:
    """The tables of one kind that hold for an algorithm, each with all its changes."""
    shared = Recipe()
    for table in file.get("changes", ()):
        if algorithm in table["algorithms"]:
            shared = merged(shared, {key: table[key] for key in table if key != "algorithms"})
    for table in file.get(kind, ()):
        if algorithm in set(table.get("algorithms", [algorithm])) - set(table.get("but", ())):
            yield table, merged(shared, table.get("changes", {}))


def checkpoint_rows(
    path: Path, algorithms: Sequence[str], known: Collection[str]
) -> dict[str, dict[str, CheckpointRow]]:
    """By test argument and case ID. Where two tables give one restore, the first holds."""
    file = read_checkpoint_file(path, known)
    restores, policies = dict[str, CheckpointRow](), dict[str, CheckpointRow]()
    for name in algorithms:
        for table, changes in _tables(file, "trip", name):
            nightly = table.get("nightly", ())
            for method in [*table.get("ways", ()), *nightly]:
                for question in table.get("questions", QUESTIONS):
                    row = CheckpointRow(name, method, question, changes, method in nightly)
                    case = case_name(name, table.get("name", ""), method, question)
                    restores.setdefault(case, row)
        for table, changes in _tables(file, "alone", name):
            policies[case_name(name, table.get("name", ""))] = CheckpointRow(name, changes=changes)
    return {"restore_row": restores, "policy_row": policies}
