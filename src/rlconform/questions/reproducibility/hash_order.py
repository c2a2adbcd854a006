"""Reads the user's source for what depends on string hashes: the lines, and the names in sets."""

import ast
import contextlib
import re
import warnings
from collections.abc import Iterator, Mapping

#: Libraries put the names of agents and policies into sets, even if the user gave a list.
_AGENTS = re.compile("agent|player|polic", re.IGNORECASE)


def hash_dependent_lines(sources: Mapping[str, str]) -> list[tuple[str, int]]:
    """The user's lines that take a set's order or call hash(), found by reading the source."""
    return sorted({(file, line) for file, tree in _trees(sources) for line in _ordered_sets(tree)})


def names_in_sets(sources: Mapping[str, str]) -> set[tuple[str, ...]]:
    """The groups of strings that may come to be a set whose order is taken."""
    trees = [tree for _, tree in _trees(sources)]
    takes_order = any(any(_ordered_sets(tree)) for tree in trees)
    return {group for tree in trees for group in _groups(tree, takes_order) if len(group) > 1}


def _trees(sources: Mapping[str, str]) -> Iterator[tuple[str, ast.AST]]:
    for file, text in sources.items():
        with contextlib.suppress(SyntaxError, ValueError):
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(text)
            yield file, tree


def _strings(nodes: list[ast.expr] | list[ast.expr | None]) -> tuple[str, ...]:
    values = (node.value for node in nodes if isinstance(node, ast.Constant))
    return tuple(value for value in values if isinstance(value, str))


def _groups(tree: ast.AST, every: bool) -> Iterator[tuple[str, ...]]:
    """The groups of strings that are in a set or name agents. With `every`, all groups."""
    waiting = [(tree, every)]
    while waiting:
        node, wanted = waiting.pop()
        match node:
            case ast.Set(members):
                yield _strings(members)
            case ast.List(members) | ast.Tuple(members) if wanted:
                yield _strings(members)
            case ast.Dict(keys) if wanted:
                yield _strings(keys)
            case ast.JoinedStr([ast.Constant(str(stem)), ast.FormattedValue()]) if (
                stem.isidentifier() and (wanted or _AGENTS.search(stem))
            ):
                yield from [(f"{stem}0", f"{stem}1"), (f"{stem}1", f"{stem}2")]
            case ast.Assign([target, *_]) | ast.AnnAssign(target):
                wanted = wanted or bool(_AGENTS.search(ast.unparse(target)))
            case ast.keyword(str(name)):
                wanted = wanted or bool(_AGENTS.search(name))
        waiting += [(child, wanted) for child in ast.iter_child_nodes(node)]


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
