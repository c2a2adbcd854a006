"""The answer to "does this training repeat?", and how it reads."""

from dataclasses import dataclass, field
from typing import Literal, TypedDict

from rlconform.questions.reproducibility.causes import Cause
from rlconform.questions.reproducibility.close_up import Detail, in_words

_RULED_OUT_SHOWN = 12


class FirstDivergence(TypedDict):
    stage: str
    step: int | None
    tensor: str | None
    text: str
    #: From a closer look, where an experiment differed at the same record.
    detail: Detail | None
    #: For an environment's record: the line that made the environment.
    environment: str | None
    #: The last optimizer step at which all weights matched, where an environment differs first.
    weights_match_through: int | None


@dataclass
class Reproduction:
    verdict: Literal["identical", "diverged"]
    message: str
    #: "trace", or "output" where only what the command printed and wrote could be compared.
    evidence: Literal["trace", "output"] = "trace"
    first_divergence: FirstDivergence | None = None
    causes: list[Cause] = field(default_factory=list)
    ruled_out: list[Cause] = field(default_factory=list)
    warnings: list[Cause] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    runs: int = 0
    #: What the verdict rests on.
    compared: list[str] = field(default_factory=list)

    @property
    def identical(self) -> bool:
        return self.verdict == "identical"

    def rows(self) -> list[tuple[str, str]]:
        rows = []
        if first := self.first_divergence:
            rows.append(("first difference", first["text"]))
            if made := first.get("environment"):
                rows.append(("environment", made))
            if detail := first.get("detail"):
                rows.append(("close up", in_words(detail)))
        if self.identical and self.compared:
            rows.append(("compared", "; ".join(self.compared)))
        for cause in self.causes:
            rows.append(("cause, confirmed" if cause.confirmed else "suspect", str(cause)))
            rows += [("source", cause.source)] if cause.source else []
            rows.append(("fix", cause.fix))
        if not self.identical and not any(cause.confirmed for cause in self.causes):
            rows.append(("cause", "none is confirmed"))
            rows += [("ruled out", str(cause)) for cause in self.ruled_out[:_RULED_OUT_SHOWN]]
        for warning in self.warnings:
            rows += [("warning", str(warning)), ("fix", warning.fix)]
        return rows + [("note", note) for note in self.notes]

    def __str__(self) -> str:
        return "\n".join([self.message, *(f"  {label:<17} {text}" for label, text in self.rows())])
