"""Reads the user's source for lines whose result depends on string hashes."""

import ast
from collections.abc import Iterator, Mapping


def hash_dependent_lines(sources: Mapping[str, str]) -> list[tuple[str, int]]:
    """The user's lines that take a set's order or call hash(), found by reading the source."""
    found = set()
    for file, text in sources.items():
        try:
            tree = ast.parse(text)
        except (SyntaxError, ValueError):
            continue
        found |= {(file, line) for line in _ordered_sets(tree)}
    return sorted(found)


def _called(node: ast.AST) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return str(getattr(function, "id", getattr(function, "attr", "")))


def _ordered_sets(tree: ast.AST) -> Iterator[int]:
    names: set[str] = set()

    def is_set(node: ast.AST) -> bool:
        if isinstance(node, ast.BinOp):
            return any(is_set(side) or _called(side) == "keys" for side in (node.left, node.right))
        made = _called(node) in ("set", "frozenset", "union", "intersection", "difference")
        named = isinstance(node, ast.Name | ast.Attribute) and ast.unparse(node) in names
        return made or named or isinstance(node, ast.Set | ast.SetComp)

    nodes = list(ast.walk(tree))
    for node in nodes:
        if isinstance(node, ast.Assign) and is_set(node.value):
            names.update(map(ast.unparse, node.targets))
    sorted_away = {id(inner) for n in nodes if _called(n) == "sorted" for inner in ast.walk(n)}
    for node in nodes:
        if id(node) in sorted_away:
            continue
        if isinstance(node, ast.For | ast.comprehension) and is_set(node.iter):
            yield node.iter.lineno
        elif isinstance(node, ast.Call):
            takes_order = _called(node) in ("list", "tuple", "enumerate", "zip", "iter", "join")
            if _called(node) == "hash" or (takes_order and any(map(is_set, node.args))):
                yield node.lineno
