"""Finds the code, the commands and the remedies in a text, for the page to show each as such."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from rlconform.results.report.case_ids import parse_case_id
from rlconform.results.report.remedies import PACKAGE, paragraphs, remedy_modules

_CODE = re.compile(r"`([^`\n]+)`")
_INSTALL = re.compile(r"(\S+ -m )?pip install( \S+)+")
#: A remedy's file or dotted name, or any name that has an underscore or a second capital.
_NAME = re.compile(
    r"(?<![\w./])(?:"
    r"(?:fixtures|(?:src/)?rlconform)/remedies/(?P<file>\w+)\.py"
    r"|(?:rlconform\.)?remedies\.(?P<module>\w+)(?:\.(?P<member>\w+))?"
    r"|(?P<bare>[a-z]+_\w+|[A-Z][a-z]+[A-Z]\w*))"
)


class Span(NamedTuple):
    kind: Literal["code", "command", "remedy"]
    text: str
    #: The module that a remedy is in.
    module: str = ""


Text = tuple[str | Span, ...]


def with_code(text: str) -> Text:
    """Marks the text between backticks as code."""
    parts = enumerate(_CODE.split(text))
    return tuple(Span("code", part) if place % 2 else part for place, part in parts if part)


class Fixes:
    """Marks up fixes, and keeps a list of the remedies that they name."""

    def __init__(self, spaces: Mapping[str, str]) -> None:
        self.spaces = spaces
        #: For each module, the members that were named.
        self.named: defaultdict[str, set[str]] = defaultdict(set)

    def model_command(self, algorithm: str, kind: str, *, fix: bool) -> Span:
        words = ["rlconform", "model", "--algo", algorithm, "--space", self.spaces[kind]]
        script = re.sub(r"\W", "_", f"{algorithm}_{kind}".lower()) + ".py"
        return Span("command", shlex.join([*words, *["--fix", script] * fix]))

    def marked(self, fix: str, algorithm: str = "", kind: str = "") -> Text:
        """`rlconform model` becomes the whole command for this algorithm and observation."""
        if _INSTALL.fullmatch(fix):
            return (Span("command", fix),)
        spans: list[str | Span] = []
        for part in with_code(fix):
            if isinstance(part, str):
                spans += self._linked(part)
            elif part.text.removesuffix(" --fix") == "rlconform model" and kind in self.spaces:
                spans.append(self.model_command(algorithm, kind, fix=part.text.endswith("--fix")))
            else:
                spans += [
                    Span("code", s) if isinstance(s, str) else s for s in self._linked(part.text)
                ]
        return tuple(spans)

    def of_case(self, fix: str, case: str) -> Text:
        parsed = parse_case_id(case)
        return self.marked(fix, parsed.algorithm, parsed.observation)

    def explained(self, changes: Mapping[str, Any]) -> list[Text]:
        """A line for each module that a recipe's changes use, or else for each setting."""
        steps = [s if "." in s else f"remedies.observations.{s}" for s in changes.get("wrap", ())]
        used: defaultdict[str, list[str]] = defaultdict(list)
        for module, member in re.findall(r"remedies\.(\w+)\.(\w+)", f"{changes} {steps}"):
            used[module].append(member)
        lines: list[Text] = []
        for name, members in used.items():
            module = remedy_modules()[name]
            line = [self._link(f"{PACKAGE}.{name}", name), ": ", *_summary(module.docstring)]
            for member in dict.fromkeys(members):
                summary = _summary(module.members[member])
                line += [" ", self._link(member, name, member), ": " if summary else ".", *summary]
            lines.append(tuple(line))
        settings = {} if used else changes.get("config", {})
        return lines + [("Set ", Span("code", text), ".") for text in _settings(settings)]

    def _link(self, text: str, module: str, member: str = "") -> Span:
        self.named[module].update({member} & set(remedy_modules()[module].members))
        return Span("remedy", text, module)

    def _linked(self, text: str) -> Iterator[str | Span]:
        modules, end = remedy_modules(), 0
        for found in _NAME.finditer(text):
            member = found["member"] or found["bare"] or found["module"] or ""
            owners = (name for name, module in modules.items() if member in module.members)
            named = found["file"] or found["module"]
            module = named if named in modules else next(owners, "")
            if module in modules:
                yield from filter(None, [text[end : found.start()]])
                shown = f"{PACKAGE}.{module}" if found["file"] else found[0]
                yield self._link(shown, module, member)
                end = found.end()
        yield from filter(None, [text[end:]])


def _summary(docstring: str) -> Text:
    return with_code("".join(paragraphs(docstring)[:1]))


def _settings(table: Mapping[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        yield from _settings(value) if isinstance(value, dict) else [f"{key}={value!r}"]
