"""Puts a script together as a person would have written it: imports on top, short lines."""

import ast
import json
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence

#: A module, the name that is imported from it, and the alias. The last two may be empty.
Import = tuple[str, str, str]
_WIDTH = 88
_INDENT = "    "
_FROM_COLLECTIONS = ("Callable", "Iterator", "Sequence")


def quoted(text: str) -> str:
    """Any text as a string literal."""
    return json.dumps(text) if text.isascii() and text.isprintable() else repr(text)


def _members(node: ast.expr) -> tuple[str, list[tuple[str, ast.expr]], str] | None:
    """A dict, list or call as its opening, its members with their keys, and its end."""
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return "{", [(f"{_on_one_line(k)}: " if k else "**", v) for k, v in pairs], "}"
    if isinstance(node, ast.List):
        return "[", [("", item) for item in node.elts], "]"
    if isinstance(node, ast.Call):
        named = [(f"{k.arg}=" if k.arg else "**", k.value) for k in node.keywords]
        return f"{_on_one_line(node.func)}(", [*(("", arg) for arg in node.args), *named], ")"
    return None


def _on_one_line(node: ast.expr) -> str:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return quoted(node.value)
    if isinstance(node, ast.Attribute):
        return f"{_on_one_line(node.value)}.{node.attr}"
    if (found := _members(node)) is None:
        return ast.unparse(node)
    opening, members, closing = found
    return opening + ", ".join(before + _on_one_line(item) for before, item in members) + closing


def _lines(node: ast.expr, before: str, after: str, depth: int) -> list[str]:
    line, found = _INDENT * depth + before + _on_one_line(node) + after, _members(node)
    if len(line) <= _WIDTH or not (found and found[1]):
        return [line]
    opening, members, closing = found
    inner = [line for name, item in members for line in _lines(item, name, ",", depth + 1)]
    return [_INDENT * depth + before + opening, *inner, _INDENT * depth + closing + after]


def wrapped(expression: str, before: str = "", depth: int = 0) -> str:
    """A statement, with one member on each line where it is too long."""
    return "\n".join(_lines(ast.parse(expression, mode="eval").body, before, "", depth))


def names_in(source: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}


def definitions(source: str) -> dict[str, str]:
    """The text of each function, class and constant of a module."""
    lines, found = source.splitlines(), {}
    for node in ast.parse(source).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            name, first = node.name, min(each.lineno for each in (node, *node.decorator_list))
        elif isinstance(node, ast.Assign):
            name, first = ast.unparse(node.targets[0]), node.lineno
        else:
            continue
        found[name] = "\n".join(lines[first - 1 : node.end_lineno])
    return found


def needed(defined: dict[str, str], roots: Iterable[str]) -> list[str]:
    """The definitions that these names depend on, in their own order."""
    seen, waiting = set[str](), list(roots)
    while waiting:
        if (name := waiting.pop()) in defined and name not in seen:
            seen.add(name)
            waiting += names_in(defined[name])
    return [text for name, text in defined.items() if name in seen]


def imports_of(source: str) -> list[Import]:
    """The absolute imports at a module's top."""
    found = []
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import):
            found += [(each.name, "", each.asname or "") for each in node.names]
        elif isinstance(node, ast.ImportFrom) and not node.level:
            for each in node.names:
                is_abstract = node.module == "typing" and each.name in _FROM_COLLECTIONS
                module = "collections.abc" if is_abstract else str(node.module)
                found.append((module, each.name, each.asname or ""))
    return found


def bound_name(imported: Import) -> str:
    module, name, alias = imported
    return alias or name or module


def _isort_key(name: str) -> tuple[int, str]:
    """Constants come first, then classes, then functions."""
    return (0 if name.isupper() and len(name) > 1 else 1 if name[0].isupper() else 2), name.lower()


def _section(imports: Iterable[Import]) -> list[str]:
    plain, taken = set(), defaultdict(set)
    for module, name, alias in imports:
        if name:
            taken[module, alias].add(name)
        else:
            plain.add((module, alias))
    lines = [f"import {module}" + f" as {alias}" * bool(alias) for module, alias in sorted(plain)]
    for (module, alias), found in sorted(taken.items()):
        names = [name + f" as {alias}" * bool(alias) for name in sorted(found, key=_isort_key)]
        line = f"from {module} import {', '.join(names)}"
        exploded = "".join(f"{_INDENT}{name},\n" for name in names)
        lines.append(line if len(line) <= _WIDTH else f"from {module} import (\n{exploded})")
    return lines


def import_block(offered: Iterable[Import], own: Sequence[Import], body: str) -> str:
    """Those of the `offered` that the body uses, then the user's `own`, in isort's order."""
    used = names_in(body)
    wanted = [each for each in offered if bound_name(each) in used]
    standard = [each for each in wanted if each[0].partition(".")[0] in sys.stdlib_module_names]
    installed = {each[0].partition(".")[0] for each in wanted} | {"gymnasium", "pettingzoo"}
    others = [each for each in own if each[0].partition(".")[0] in installed]
    sections = [
        ["from __future__ import annotations"],
        _section(standard),
        _section([*(each for each in wanted if each not in standard), *others]),
        _section(each for each in own if each not in others),
    ]
    # A module that is imported for what it registers is never named again.
    silent = {f"import {module}" for module, name, _ in own if not name}
    marked = [[f"{x}  # noqa: F401" if x in silent else x for x in lines] for lines in sections]
    return "\n\n".join("\n".join(lines) for lines in marked if lines)
