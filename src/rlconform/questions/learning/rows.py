"""Reads a library's rows of the learning suite. docs/learning.md describes the keys."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Required, TypedDict

from rlconform.core.tables import merged
from rlconform.core.verdict import Judgement
from rlconform.libraries.data_files import case_name, read_data_file
from rlconform.probe.protocol import Recipe
from rlconform.questions.learning.probe_environments import ENVIRONMENTS
from rlconform.target.pool import ProbePool

ARGUMENTS = tuple(dict.fromkeys(kind.argument for kind in ENVIRONMENTS.values()))
#: The environment of an algorithm that the file lacks. Its one case fails, and says so.
UNCOVERED = "uncovered"
#: Tables under `in` that stand for all the environments of some test arguments.
_FAMILIES = {
    "walks": ("value_row",),
    "cues": ("action_row", "memory_row", "schedule_row", "clipping_row"),
}
_NO_RECIPE_KEYS = ("tasks", "nightly", "not_run", "in", "steps")


class _Changes(Recipe, total=False):
    steps: int


class _Environments(TypedDict, total=False):
    tasks: list[str]
    nightly: list[str]


_ByEnvironment = TypedDict("_ByEnvironment", {"in": dict[str, _Changes]}, total=False)


class _Algorithm(_Changes, _Environments, _ByEnvironment):
    pass


class _Remedy(_Environments):
    name: str
    algorithms: list[str]
    changes: _Changes


class _File(TypedDict, total=False):
    common: _Algorithm
    algorithms: Required[dict[str, _Algorithm]]
    remedy: list[_Remedy]


@dataclass(frozen=True)
class LearningRow:
    """One case: an algorithm on a probe environment."""

    algorithm: str
    environment: str
    #: The most steps that it may take.
    steps: int = 0
    question: str = ""
    #: To the algorithm's recipe.
    changes: Recipe = field(default_factory=Recipe)
    #: The changes without the settings for this environment, to show what those settings do.
    baseline: Recipe = field(default_factory=Recipe)
    nightly: bool = False
    #: Why it cannot be run.
    not_run: str = ""
    #: Takes the seed too, and replaces the usual training and check of values or actions.
    judge: Callable[[ProbePool, "LearningRow", int], Judgement] | None = None

    @property
    def name(self) -> str:
        """The algorithm's name. A torch trainer may be given by its file."""
        return Path(self.algorithm).stem


def _changes(layers: Sequence[dict[str, Any]]) -> Recipe:
    changes = Recipe()
    for layer in layers:
        changes = merged(changes, {k: v for k, v in layer.items() if k not in _NO_RECIPE_KEYS})
    return changes


def _rows(algorithm: str, entry: dict[str, Any], remedy: dict[str, Any]) -> Iterator[LearningRow]:
    """Later layers win: the algorithm's entry, the environment's family, itself, the remedy."""
    table, inside, last = remedy or entry, entry.get("in", {}), remedy.get("changes", {})
    for name in [*table.get("tasks", ()), *table.get("nightly", ())]:
        kind = ENVIRONMENTS[name]
        families = [inside.get(key, {}) for key in _FAMILIES if kind.argument in _FAMILIES[key]]
        layers = [entry, *families, inside.get(name, {}), last]
        row = LearningRow(
            algorithm,
            name,
            changes=_changes(layers),
            baseline=_changes([entry, *families, last]),
            nightly=name in table.get("nightly", ()),
            **{key: layer[key] for layer in layers for key in ("steps", "not_run") if key in layer},
        )
        yield from (replace(row, question=question) for question in kind.questions)


def learning_rows(
    path: Path, algorithms: Sequence[str], known: Collection[str]
) -> dict[str, dict[str, LearningRow]]:
    """The rows of `algorithms`, by test argument and case ID. The file may name all `known`."""
    choices = {"tasks": ENVIRONMENTS, "nightly": ENVIRONMENTS}
    file = read_data_file(path, _File, known, {**choices, "in": [*ENVIRONMENTS, *_FAMILIES]})
    found: dict[str, dict[str, LearningRow]] = {argument: {} for argument in ARGUMENTS}
    for name in algorithms:
        if name not in file["algorithms"]:
            found["action_row"][case_name(name, UNCOVERED)] = LearningRow(name, UNCOVERED)
            continue
        remedies: list[dict[str, Any]] = file.get("remedy", [])
        for remedy in [{}, *(remedy for remedy in remedies if name in remedy["algorithms"])]:
            for row in _rows(name, file["algorithms"][name], remedy):
                case = case_name(name, row.environment, remedy.get("name", ""), row.question)
                found[ENVIRONMENTS[row.environment].argument][case] = row
    return found
