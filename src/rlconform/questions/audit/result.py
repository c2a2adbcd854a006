"""What the check of one kind of fault returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rlconform.questions.audit.outcome import Answers, Coverage, Finding
from rlconform.questions.audit.runs import Fact

_NAMES_SHOWN = 3


@dataclass(frozen=True)
class Problem:
    message: str
    #: The probe's "file" and "line", and "inside" where a library acts for that line.
    at: Fact | None
    fix: str
    #: Whether the user may have intended it. It is then only a warning.
    can_be_meant: bool = False


@dataclass(frozen=True)
class Checked:
    covered: str
    problems: Sequence[Problem] = field(default_factory=list)


@dataclass(frozen=True)
class NotChecked:
    reason: str


Result = Checked | NotChecked


def answers_of(results: Mapping[str, Result]) -> Answers:
    """The keys of `results` are the kinds of fault."""
    answers = Answers()
    for kind, result in results.items():
        if isinstance(result, NotChecked):
            answers.not_checked.append(Coverage(kind, result.reason))
            continue
        answers.checked.append(Coverage(kind, result.covered))
        for problem in result.problems:
            found = answers.warnings if problem.can_be_meant else answers.findings
            found.append(_finding(kind, problem))
    return answers


def _finding(kind: str, problem: Problem) -> Finding:
    at, message = problem.at or {}, problem.message
    file, line = at.get("file"), at.get("line")
    if (inside := at.get("inside")) and file:
        name = Path(inside[0]).as_posix().rpartition("-packages/")[2]
        message += f" This is inside {name}:{inside[1]}."
    elif inside:
        file, line = inside
    return Finding(kind, message, file, line, problem.fix)


def listed(names: Sequence[str]) -> str:
    """Weights by their layers: "q.0.weight" and "q.0.bias" are "q.0"."""
    layers = [name.removesuffix(".weight").removesuffix(".bias") for name in names]
    layers = list(dict.fromkeys(layers))
    shown, more = layers[:_NAMES_SHOWN], len(layers) - _NAMES_SHOWN
    return ", ".join(shown) + (f" and {more} more" if more > 0 else "")
