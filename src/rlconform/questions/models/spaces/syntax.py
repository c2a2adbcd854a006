"""Reads the text of a space into a tree. Python's parser cannot: Gymnasium prints `[1. 2.]`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from rlconform.core.errors import InputError

MAX_CHARACTERS = 200_000
MAX_NESTING = 24
_TOKEN = re.compile(
    r"""(?P<skip>\s+|\#[^\n]*|\\\n)
      | (?P<characters>(?<=charset=)(?!['"]|string\.)\S[^)]*)
      | (?P<number>(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)
      | (?P<name>[^\W\d]\w*(?:\.[^\W\d]\w*)*)
      | (?P<string>'[^'\n]*'|"[^"\n]*"|\u2018[^\u2019\n]*\u2019|\u201c[^\u201d\n]*\u201d)
      | (?P<mark>\.\.\.|[-+()\[\]{},:=\u2212])""",
    re.VERBOSE,
)
_CLOSING = {"(": ")", "[": "]", "{": "}"}


@dataclass
class Node:
    """A number, string, name, `...`, bracketed group, or call (whose value is its name)."""

    kind: str
    at: int
    value: Any = None
    items: list["Node"] = field(default_factory=list)
    named: dict[str, "Node"] = field(default_factory=dict)


class Misplaced(Exception):
    """An error at a position in the text."""

    def __init__(self, at: int, problem: str) -> None:
        self.at, self.problem = at, problem

    def pointing_into(self, text: str) -> InputError:
        line_start = text.rfind("\n", 0, self.at) + 1
        start = max(line_start, self.at - 60)
        excerpt = text[start : self.at + 30].partition("\n")[0].replace("\t", " ")
        place = f"line {text.count(chr(10), 0, self.at) + 1}, column {self.at - line_start + 1}"
        return InputError(
            f"space, {place}: {self.problem}\n  {excerpt}\n  {' ' * (self.at - start)}^"
        )


def _tokens(text: str) -> Iterator[Node]:
    at = 1 if text.startswith("\ufeff") else 0
    while at < len(text):
        if not (found := _TOKEN.match(text, at)):
            raise Misplaced(
                at, f"unexpected {text[at]!r}; write plain numbers, as nothing is evaluated"
            )
        if found.lastgroup == "mark":
            yield Node(found[0].replace("\u2212", "-"), at)
        elif found.lastgroup == "characters":  # Gymnasium prints a Text's charset unquoted
            yield Node("string", at, f"'{found[0]}'")
        elif found.lastgroup != "skip":
            yield Node(str(found.lastgroup), at, found[0])
        at = found.end()
    yield Node("end", at)


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens = list(_tokens(text))[::-1]

    @property
    def next(self) -> Node:
        return self.tokens[-1]

    def value(self, depth: int) -> Node:
        token = self.next
        if depth > MAX_NESTING:
            raise Misplaced(token.at, f"brackets nest deeper than the limit of {MAX_NESTING}")
        if token.kind not in ("+", "-", "number", "string", "name", "...", *_CLOSING):
            found = "the end of the text" if token.kind == "end" else repr(token.kind)
            raise Misplaced(token.at, f"expected a value, but found {found}")
        self.tokens.pop()
        if token.kind in ("+", "-"):
            return Node(token.kind, token.at, items=[self.value(depth + 1)])
        if token.kind == "number":
            digits = token.value.replace("_", "")
            token.value = int(digits) if digits.isdigit() and len(digits) < 20 else float(digits)
        elif token.kind == "string":
            token.value = token.value[1:-1]
        elif token.kind in _CLOSING:
            return self.group(Node("group", token.at), token, depth)
        elif token.kind == "name" and self.next.kind == "(":
            return self.group(Node("call", token.at, token.value), self.tokens.pop(), depth)
        return token

    def group(self, node: Node, opening: Node, depth: int) -> Node:
        while self.next.kind != _CLOSING[opening.kind]:
            if self.next.kind == "end":
                raise Misplaced(opening.at, f"this {opening.kind!r} is never closed")
            item = self.value(depth + 1)
            if self.next.kind in (":", "=") and item.kind in ("name", "string"):
                self.tokens.pop()
                if item.value in node.named:
                    raise Misplaced(item.at, f"{item.value!r} is given twice")
                node.named[item.value] = self.value(depth + 1)
            else:
                node.items.append(item)
            if self.next.kind == ",":
                self.tokens.pop()
            elif opening.kind != "[" and self.next.kind not in (_CLOSING[opening.kind], "end"):
                raise Misplaced(self.next.at, f"expected ',' or {_CLOSING[opening.kind]!r}")
        self.tokens.pop()
        return node


def parse(text: str) -> Node:
    if len(text) > MAX_CHARACTERS:
        raise Misplaced(0, f"the text is longer than the limit of {MAX_CHARACTERS:,} characters")
    parser = _Parser(text)
    if len(parser.tokens) > 2 and parser.tokens[-2].kind == "=":  # self.observation_space = ...
        del parser.tokens[-2:]
    tree = parser.value(0)
    if parser.next.kind != "end":
        raise Misplaced(parser.next.at, "unexpected text after the space")
    return tree
