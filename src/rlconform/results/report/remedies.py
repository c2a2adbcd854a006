"""What the remedies say of themselves. They are read and never imported, as they need a library."""

import ast
import functools
from dataclasses import dataclass

from rlconform.core import paths

PACKAGE = "rlconform.remedies"


@dataclass(frozen=True)
class Module:
    name: str
    docstring: str
    #: The docstring of each public function and class.
    members: dict[str, str]
    source: str


def paragraphs(docstring: str) -> list[str]:
    return [" ".join(part.split()) for part in docstring.split("\n\n") if part]


@functools.cache
def remedy_modules() -> dict[str, Module]:
    modules = {}
    for file in sorted(paths.REMEDIES.glob("[!_]*.py")):
        tree = ast.parse(source := file.read_text(encoding="utf-8"))
        members = {
            node.name: ast.get_docstring(node) or ""
            for node in tree.body
            if isinstance(node, ast.FunctionDef | ast.ClassDef) and not node.name.startswith("_")
        }
        modules[file.stem] = Module(file.stem, ast.get_docstring(tree) or "", members, source)
    return modules
