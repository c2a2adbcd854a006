"""Reads the user's source for lines that could copy weights to a target network later in a run.

That tells a target that is copied rarely from one that is never copied. In doubt, a line could.
"""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

_COPIES = re.compile(
    r"load_state_dict|deepcopy|(_foreach_)?(copy|lerp|mul|add)_|vector_to_parameters"
    r"|update_parameters|.*(polyak|soft_update|hard_update|sync|update_targ|targ\w*_update).*"
)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_OVER_WEIGHTS = re.compile(r"param|state_dict|weights")


def _name(node: ast.AST) -> str:
    return getattr(node, "attr", None) or getattr(node, "id", "")


class _Source:
    def __init__(self, files: Sequence[str]) -> None:
        self.parent: dict[ast.AST, ast.AST] = {}
        self.file: dict[ast.AST, str] = {}
        for file in files:
            for node in ast.walk(ast.parse(Path(file).read_bytes())):
                self.file[node] = file
                self.parent.update(dict.fromkeys(ast.iter_child_nodes(node), node))

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parent:
            yield (node := self.parent[node])

    def function_of(self, node: ast.AST) -> str:
        return next((up.name for up in self.ancestors(node) if isinstance(up, _FUNCTIONS)), "")

    def copies(self) -> list[ast.expr]:
        calls = [node for node in self.file if isinstance(node, ast.Call)]
        direct: list[ast.expr] = [call for call in calls if _COPIES.fullmatch(_name(call.func))]
        stores = (n for n in self.file if isinstance(n, ast.Attribute) and n.attr == "data")
        direct += [
            n
            for n in stores
            if not isinstance(self.parent[n], ast.Attribute) and self._is_written(n)
        ]
        helpers = {self.function_of(node) for node in direct} - {"", "__init__"}
        return direct + [call for call in calls if _name(call.func) in helpers]

    def _is_written(self, node: ast.Attribute) -> bool:
        """`weight.data = ...` or `weight.data[:] = ...`."""
        contexts = node.ctx, getattr(self.parent[node], "ctx", None)
        return any(isinstance(context, ast.Store) for context in contexts)

    def repeats(self, node: ast.AST, visited: set[str]) -> bool:
        """Whether the line can run again and again."""
        for up in self.ancestors(node):
            if isinstance(up, ast.While | ast.Lambda):
                return True
            if isinstance(up, ast.For) and not _OVER_WEIGHTS.search(ast.unparse(up.iter)):
                return True
            if isinstance(up, _FUNCTIONS):
                return up.name != "__init__" and self._is_called_repeatedly(up, visited)
        return False

    def _is_called_repeatedly(
        self, function: ast.FunctionDef | ast.AsyncFunctionDef, visited: set[str]
    ) -> bool:
        if function.name in visited:
            return False
        visited.add(function.name)
        bases = {_name(base) for base in getattr(self.parent[function], "bases", ())}
        if bases - {"Module", "object"} or function.name in ("forward", "__call__"):
            return True  # a framework may call it
        for use in (node for node in self.file if _name(node) == function.name):
            is_call = getattr(self.parent[use], "func", None) is use
            if not is_call or self.repeats(use, visited):
                return True
        return False


def copies_not_yet_run(files: Sequence[str], has_run: Collection[tuple[str, int]]) -> bool:
    try:
        source = _Source([file for file in files if file.endswith(".py")])
    except (OSError, SyntaxError, ValueError):
        return True
    for node in source.copies():
        lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
        ran = any((source.file[node], line) in has_run for line in lines)
        if not ran and source.repeats(node, set()):
            return True
    return not source.file
