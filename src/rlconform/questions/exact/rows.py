"""Reads a library's rows of the update and experience suites. docs/updates.md has the keys."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Required, TypedDict

from rlconform.core.errors import InputError
from rlconform.core.tables import merged, suggestion
from rlconform.libraries.data_files import Choices, case_name, read_data_file
from rlconform.probe.protocol import Recipe
from rlconform.questions.checkpoints.checks import QUESTIONS
from rlconform.questions.checkpoints.rows import CheckpointRow

#: For each question that a watched training answers, the argument that its test takes.
QUESTION_ARGUMENTS = {
    question: f"{question}_row"
    for question in ("gradients", "advantages", "targets", "steps", "acting", "evaluation")
} | {"figures": "report_row"}
ARGUMENTS = (*QUESTION_ARGUMENTS.values(), "settings_row", "learners_row")
NUMBERED_ENV = "rlconform_probe.envs.numbered_gym:NumberedEnv"


class _Option(Recipe, total=False):
    #: Options of one group exclude each other, as do those under `not_with`.
    group: str
    not_with: list[str]
    #: The only questions that are asked with it.
    questions: list[str]


class _Restoring(Recipe, total=False):
    asks: list[str]


class _Algorithm(Recipe, total=False):
    questions: list[str]
    options: list[str]
    covering: list[str]
    rows: list[str]
    exempt: dict[str, str]
    varying: Recipe
    splits: bool
    restoring: _Restoring


class _File(TypedDict, total=False):
    common: _Algorithm
    algorithms: Required[dict[str, _Algorithm]]
    options: dict[str, _Option]


@dataclass(frozen=True)
class ExactRow:
    """An algorithm with some options, on the numbered environment."""

    algorithm: str
    changes: Recipe = field(default_factory=Recipe)
    options: tuple[str, ...] = ()
    #: The numeric settings that need not change a training, each with the reason.
    exempt: dict[str, str] = field(default_factory=dict)
    #: Why it cannot be run. None if the library's file lacks the algorithm.
    not_run: str | None = ""

    @property
    def name(self) -> str:
        """For messages. A torch trainer may be given by its file."""
        options = f" with {', '.join(self.options)}" if self.options else ""
        return Path(self.algorithm).stem + options


def read_exact_file(path: Path, known: Collection[str]) -> dict[str, Any]:
    questions: Choices = {"questions": QUESTION_ARGUMENTS, "asks": QUESTIONS}
    file = read_data_file(path, _File, known, questions)
    file.setdefault("options", {})
    for name, entry in file["algorithms"].items():
        rows = [*entry.get("options", ()), *entry.get("covering", ()), *entry.get("rows", ())]
        for option in {part for row in rows for part in row.split("+")} - set(file["options"]):
            hint = suggestion(option, file["options"])
            raise InputError(f"{path}, [algorithms.{name}]: there is no option {option!r}; {hint}")
    return file


def _row(file: dict[str, Any], algorithm: str, options: Sequence[str], *more: Any) -> ExactRow:
    """The algorithm's entry, changed by each option and then by `more`."""
    row_keys = {*_Option.__annotations__, *_Algorithm.__annotations__, "asks"}
    row_keys -= set(Recipe.__annotations__)
    changes, chosen = Recipe(), [file["options"][name] for name in options]
    for layer in [file["algorithms"][algorithm], *chosen, *more]:
        remedies = [*changes.get("remedies", ()), *layer.get("remedies", ())]
        changes = merged(changes, {k: v for k, v in layer.items() if k not in row_keys})
        changes["remedies"] = remedies
    reason = changes.pop("not_run", "")
    return ExactRow(algorithm, changes, tuple(options), not_run=reason)


def exact_rows(
    path: Path, algorithms: Sequence[str], known: Collection[str]
) -> dict[str, dict[str, ExactRow]]:
    """The rows by test argument and case ID."""
    file = read_exact_file(path, known)
    found: dict[str, dict[str, ExactRow]] = {argument: {} for argument in ARGUMENTS}
    for name in algorithms:
        entry = file["algorithms"].get(name)
        plain = ExactRow(name, not_run=None) if entry is None else _row(file, name, ())
        if entry is None or plain.not_run:
            found["gradients_row"][case_name(name, "plain")] = plain
            continue
        for label in ["", *entry.get("covering", ()), *entry.get("rows", ())]:
            row = _row(file, name, label.split("+") if label else ())
            asked = [
                file["options"][one].get("questions", QUESTION_ARGUMENTS) for one in row.options
            ]
            for question in (q for q in entry["questions"] if all(q in some for some in asked)):
                found[QUESTION_ARGUMENTS[question]][case_name(name, label or "plain")] = row
        if "exempt" in entry:
            changes = _row(file, name, (), entry.get("varying", {})).changes
            found["settings_row"][name] = ExactRow(name, changes, exempt=entry["exempt"])
        if entry.get("splits"):
            found["learners_row"][name] = plain
    return found


def covering_restores(
    path: Path, algorithms: Sequence[str], known: Collection[str], method: str
) -> dict[str, CheckpointRow]:
    """The rows of the checkpoint suite for the covering of common settings."""
    file, found = read_exact_file(path, known), dict[str, CheckpointRow]()
    for name in filter(file["algorithms"].__contains__, algorithms):
        entry = file["algorithms"][name]
        for label in entry.get("covering", ()) if "restoring" in entry else ():
            changes = _row(file, name, label.split("+"), entry["restoring"]).changes
            for question in entry["restoring"]["asks"]:
                row = CheckpointRow(name, method, question, {"env": NUMBERED_ENV, **changes}, True)
                found[case_name(name, label, method, question)] = row
    return found
