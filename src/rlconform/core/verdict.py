"""What a check concludes, and how that reads."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NoReturn, TypeVarTuple

#: For outside cases, whose facts have no type in probe/protocol.
Facts = dict[str, Any]
_Arguments = TypeVarTuple("_Arguments")
_NEEDS_OF_A_CASE_THAT_RAN = ("examination", "actors", "visible-weights", "time")


class Verdict(StrEnum):
    PASS = "pass"
    KNOWN_FAULT = "known-fault"
    UNSUPPORTED = "unsupported"
    NOT_RUN = "not-run"
    FAIL = "fail"
    CRASH = "crash"
    TIMEOUT = "timeout"

    @property
    def label(self) -> str:
        return self.replace("-", " ")

    @property
    def is_red(self) -> bool:
        return self in (Verdict.FAIL, Verdict.CRASH, Verdict.TIMEOUT)


@dataclass(frozen=True)
class Judgement:
    """A verdict with its reasons. The message reads "X, but should be Y"."""

    verdict: Verdict
    message: str
    cause: str = ""
    fix: str = ""
    #: Labelled evidence, shown between the message and the cause.
    details: Mapping[str, str] = field(default_factory=dict)
    #: What an upgrade may change without changing the verdict: the model, the tags.
    observed: Mapping[str, Any] = field(default_factory=dict)
    #: For "not run": the name that `--require` takes.
    needs: str = ""
    #: What was found, in a form that never changes: "differs:gradients:1". The first part is the
    #: kind. docs/expectations.md lists them. A pass has none.
    code: str = ""
    #: The text from the library that the verdict is based on: an error message or a tensor's name.
    evidence: str = ""
    #: Where several things are wrong, a judgement of each. An expectation must explain every one.
    symptoms: Sequence["Judgement"] = ()

    @property
    def lacks_evidence(self) -> bool:
        """Whether the case ran and could not answer. One that cannot run here has another code."""
        return self.verdict is Verdict.NOT_RUN and (
            self.code not in ("", "not-run") or self.needs in _NEEDS_OF_A_CASE_THAT_RAN
        )

    def each_symptom(self) -> Sequence["Judgement"]:
        return self.symptoms or [self]

    def beside(self, others: Sequence["Judgement"]) -> "Judgement":
        """This failure, with those of `others` that are failures too as further symptoms."""
        failed = [one for one in others if one is not self and one.verdict.is_red]
        if not failed or self.verdict is Verdict.NOT_RUN:
            return failed[0].beside(failed) if failed else self
        return replace(self, symptoms=[s for one in (self, *failed) for s in one.each_symptom()])

    def text(self, **extra: str) -> str:
        rows = {**self.details, "cause": self.cause, "fix": self.fix}
        rows |= {label.replace("_", " "): value for label, value in extra.items()}
        lines = [self.message]
        for label, value in rows.items():
            if value:
                lines.append(f"  {label:<17} " + value.replace("\n", "\n" + " " * 20))
        return "\n".join(lines)


def kind_of(code: str) -> str:
    return code.partition(":")[0]


def make_code(*parts: object) -> str:
    return ":".join(str(part).lower().replace(" ", "-") for part in parts)


class Decided(Exception):
    """Ends a case with a judgement: its check's, or that of a crash or of a missing GPU."""

    def __init__(self, judgement: Judgement) -> None:
        super().__init__(judgement.message)
        self.judgement = judgement


def not_run(needs: str, reason: str, fix: str = "") -> Decided:
    return Decided(Judgement(Verdict.NOT_RUN, reason, fix=fix, needs=needs, code="not-run"))


def outcome(judge: Callable[[*_Arguments], Judgement], *arguments: *_Arguments) -> Judgement:
    """What the judge returns, or what ended it early."""
    try:
        return judge(*arguments)
    except Decided as decided:
        return decided.judgement


def conclude(judgement: Judgement) -> NoReturn:
    """The last line of a case."""
    raise Decided(judgement)
