"""The answer of an audit, and how it reads."""

import linecache
import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

WIRING_KINDS = (
    "not-optimised",
    "no-gradient",
    "gradient-accumulates",
    "loss-broadcasts",
    "softmax-over-batch",
    "target-shared",
    "target-frozen",
    "gradient-into-target",
    "log-prob-differs",
    "acts-in-training-mode",
    "action-outside-space",
    "observation-overwritten",
    "logged-return-wrong",
)
TAPE_KINDS = (
    "time-limit-is-end",
    "bootstraps-from-next-episode",
    "bootstraps-after-end",
    "crosses-episodes",
    "trains-on-reset-step",
    "wrong-direction",
)
KINDS = WIRING_KINDS + TAPE_KINDS
_WIDTH, _LABEL = 100, 12


@dataclass(frozen=True)
class Finding:
    kind: str
    #: What happens, and what should.
    message: str
    file: str | None
    line: int | None
    fix: str
    #: The text of that line. It is read from the file unless it is given.
    source: str = ""

    def __post_init__(self) -> None:
        if self.file and self.line and not self.source:
            linecache.checkcache(self.file)
            object.__setattr__(self, "source", linecache.getline(self.file, self.line).strip())

    def text(self, label: str = "") -> str:
        lines = [textwrap.fill(f"{label}{self.kind}: {self.message}", _WIDTH)]
        if self.file:
            lines.append(f"  {'at':<{_LABEL}} {place_in_words(self.file, self.line)}")
        if self.source:
            lines.append(f"  {'source':<{_LABEL}} {self.source}")
        return "\n".join([*lines, _row("fix", self.fix)])


@dataclass(frozen=True)
class Coverage:
    """A kind of fault, with what the check of it covered or why there was none."""

    kind: str
    message: str


@dataclass
class Answers:
    """What one part of the audit has found."""

    findings: list[Finding] = field(default_factory=list)
    #: Findings that the user may have intended.
    warnings: list[Finding] = field(default_factory=list)
    checked: list[Coverage] = field(default_factory=list)
    not_checked: list[Coverage] = field(default_factory=list)

    def extend(self, other: "Answers") -> None:
        self.findings += other.findings
        self.warnings += other.warnings
        self.checked += other.checked
        self.not_checked += other.not_checked


@dataclass
class Audit(Answers):
    #: The findings and warnings that `--allow` has waived.
    allowed: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def verdict(self) -> Literal["no-fault-found", "faulty", "no-evidence"]:
        return "faulty" if self.findings else "no-fault-found" if self.checked else "no-evidence"

    @property
    def message(self) -> str:
        if self.verdict == "no-evidence":
            return "Nothing could be checked."
        count = len(self.findings)
        found = f"{count} fault{'s' * (count > 1)} found" if count else "No fault found"
        kinds = len({one.kind for one in self.checked})
        return f"{found}. {kinds} of {len(KINDS)} kinds of fault were checked."

    def rows(self) -> list[tuple[str, str]]:
        """What the verdict rests on, and what it leaves open."""
        rows = [("allowed", kind) for kind in dict.fromkeys(one.kind for one in self.allowed)]
        if self.checked:
            rows.append(("checked", ", ".join(dict.fromkeys(one.kind for one in self.checked))))
        by_reason: dict[str, list[str]] = {}
        for one in self.not_checked:
            by_reason.setdefault(one.message, []).append(one.kind)
        rows += [("not checked", f"{', '.join(kinds)}: {why}") for why, kinds in by_reason.items()]
        return rows + [("note", note) for note in self.notes]

    def __str__(self) -> str:
        blocks = [finding.text() for finding in self.findings]
        blocks += [warning.text("warning, ") for warning in self.warnings]
        summary = "\n".join([self.message, *(_row(*row) for row in self.rows())])
        return "\n\n".join([*blocks, summary])


def place_in_words(file: str, line: int | None) -> str:
    path, here = Path(file), Path.cwd()
    return f"{path.relative_to(here) if path.is_relative_to(here) else path}:{line}"


def _row(label: str, text: str) -> str:
    """A line that is indented is code, and is not wrapped."""
    lines: list[str] = []
    for line in text.splitlines():
        wrapped = textwrap.wrap(line, _WIDTH - _LABEL - 3, break_on_hyphens=False)
        lines += [line] if line.startswith(" ") else wrapped
    return f"  {label:<{_LABEL}} " + ("\n" + " " * (_LABEL + 3)).join(lines)
