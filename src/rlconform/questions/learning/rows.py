"""Reads a file of fixtures/learning into the rows of the learning suite.

docs/learning.md describes the keys.
"""

import functools
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from rlconform.core import paths
from rlconform.core.errors import InputError
from rlconform.core.tables import merged, suggestion
from rlconform.probe.protocol import Recipe
from rlconform.questions.learning.probe_environments import LESSONS, Study

#: The lesson of an algorithm that the book does not know, whose one case says so.
UNCOVERED = "uncovered"
_OWN_KEYS = ("like", "lessons", "nightly", "not_run", "in", "steps")
#: Tables under `in` that stand for several lessons.
_FAMILIES = {
    "walks": ("value_study",),
    "cues": ("action_study", "memory_study", "schedule_study", "clipping_study"),
}


@functools.cache
def _book(name: str) -> dict[str, Any]:
    return tomllib.loads((paths.FIXTURES / "learning" / f"{name}.toml").read_text())


def _entry(book: dict[str, Any], name: str) -> dict[str, Any]:
    own = book["algorithms"][name]
    return merged(_entry(book, own["like"]) if "like" in own else book["common"], own)


def _layers(entry: dict[str, Any], lesson: str) -> list[dict[str, Any]]:
    """From the general to the lesson's own."""
    if lesson not in LESSONS:
        raise InputError(f"there is no lesson {lesson!r}; {suggestion(lesson, LESSONS)}")
    families = [name for name, kinds in _FAMILIES.items() if LESSONS[lesson].argument in kinds]
    return [entry, *(entry.get("in", {}).get(name, {}) for name in (*families, lesson))]


def _changes(layers: Sequence[dict[str, Any]]) -> Recipe:
    changes = Recipe()
    for layer in layers:
        own = {key: value for key, value in layer.items() if key not in _OWN_KEYS}
        for key in own.keys() - Recipe.__annotations__.keys():
            raise InputError(f"unknown key {key!r}; {suggestion(key, Recipe.__annotations__)}")
        changes = merged(changes, own)
    return changes


def _studies(
    name: str, entry: dict[str, Any], table: dict[str, Any], *more: dict[str, Any]
) -> Iterator[Study]:
    for lesson in [*table.get("lessons", ()), *table.get("nightly", ())]:
        *general, own = _layers(entry, lesson)
        layers = [*general, own, *more]
        settled = {
            key: layer[key] for layer in layers for key in ("steps", "not_run") if key in layer
        }
        nightly = lesson in table.get("nightly", ())
        changes, plain = _changes(layers), _changes([*general, *more])
        study = Study(name, lesson, changes=changes, plain=plain, nightly=nightly, **settled)
        yield from (replace(study, question=question) for question in LESSONS[lesson].questions)


def studies(book_name: str, algorithms: Sequence[str], argument: str) -> dict[str, Study]:
    """The rows of one test argument, by case ID."""
    book = _book(book_name)
    found: list[tuple[Study, str]] = []
    for name in algorithms:
        if name not in book["algorithms"]:
            found += [(Study(name, UNCOVERED), "")] * (argument == "action_study")
            continue
        entry = _entry(book, name)
        found += [(study, "") for study in _studies(name, entry, entry)]
        for remedy in book.get("remedy", ()):
            if name in remedy["algorithms"]:
                rows = _studies(name, entry, remedy, remedy["changes"])
                found += [(study, remedy["name"]) for study in rows]
    return {
        "-".join(filter(None, [study.algorithm, study.lesson, remedy, study.question])): study
        for study, remedy in found
        if study.lesson == UNCOVERED or LESSONS[study.lesson].argument == argument
    }
