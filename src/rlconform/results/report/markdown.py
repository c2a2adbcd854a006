"""Writes text into Markdown so that it stays text, and code so that it can be copied."""

import re

from rlconform.results.report.markup import Text

_MARKS = re.compile(r"[\\`*_{}\[\]<>()#+!|~&@:$]")


class Markdown(str):
    """Needs no more escaping."""


def escaped(value: object) -> str:
    if isinstance(value, Markdown):
        return value
    return _MARKS.sub(lambda mark: "\\" + mark[0], re.sub(r"\s+", " ", str(value)))


def inline(text: Text) -> Markdown:
    parts = (escaped(part) if isinstance(part, str) else _code(part.text) for part in text)
    return Markdown("".join(parts).strip())


def _code(text: str) -> str:
    """A bar would end a table's cell. Where backticks touch, a tag between them could be live."""
    is_simple = not re.search(r"[|`<\r\n]", text)
    return f"`{text}`" if is_simple else f"<code>{escaped(text)}</code>"


def block(command: str) -> Markdown:
    """A block of code within an item of a list."""
    return Markdown("\n".join(" " * 6 + line for line in command.splitlines()))
