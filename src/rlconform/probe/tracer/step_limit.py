"""Makes `--steps` count environment steps in a program that loads torch and has no optimizer.

An optimizer may be made only after a warm-up, so the user's source is searched for one too.
"""

from __future__ import annotations

import contextlib
import sys
from typing import Any, Callable

from ..runtime.patching import after_import
from . import networks, plan, writer
from .frames import user_files

#: Methods by which a library is asked to train. It makes its optimizer itself.
_TRAINS = {"learn", "fit", "train", "build_algo"}
#: The files that have been searched.
_searched: set[str] = set()


def _user_source() -> list[Any]:
    """Empty if no file has been imported since the last search."""
    import ast

    nodes: list[Any] = []
    if (files := user_files()) <= _searched:
        return []
    _searched.update(files)
    for file in files:
        with contextlib.suppress(OSError, SyntaxError, ValueError), open(file, "rb") as source:  # noqa: PTH123
            nodes += ast.walk(ast.parse(source.read()))
    return nodes


def _may_make_optimizer() -> bool:
    import ast

    if "ray.rllib" in sys.modules:  # its learner may be in another process
        return True
    names, called, defined = set(), set(), set()
    for node in _user_source():
        if isinstance(node, ast.Attribute):
            names.add(node.attr)
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            dotted = [getattr(node, "module", None) or "", *(alias.name for alias in node.names)]
            names.update(".".join(dotted).split("."))
        elif isinstance(node, ast.FunctionDef):
            defined.add(node.name)
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            switches_mode = node.func.attr == "train" and not (node.args or node.keywords)
            called.update([] if switches_mode else [node.func.attr])
    return "optim" in names or bool(called & _TRAINS - defined)


def _search() -> None:
    if "torch" in sys.modules and not plan.has_noted("optimizer") and _may_make_optimizer():
        plan.note("optimizer")


def install(wait_to_be_ended: Callable[[], None]) -> None:
    def stop_at_last_step(out: writer.TraceWriter, stage: str, values: writer.Values) -> None:
        if stage == "environment step" and out.root and out.steps[stage] == plan.LAST_STEP:
            _search()
            if "torch" in sys.modules and not plan.has_noted("optimizer"):
                networks.check(out, out.steps[stage], now=True)
                wait_to_be_ended()

    after_import("torch", lambda _: _search())
    writer.AT_NEW_STAGE.append(_search)
    if plan.LAST_STEP:
        writer.WATCHERS.append(stop_at_last_step)
