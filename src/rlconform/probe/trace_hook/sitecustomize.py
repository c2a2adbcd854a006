"""Starts the tracer in each Python process of a command, then the user's own sitecustomize."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
import types


def _start() -> None:
    here = os.path.dirname(__file__)  # noqa: PTH120  (pathlib must be imported after the tracer)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    if os.environ.get("RLCONFORM_TRACE"):
        package = sys.modules["rlconform_traced"] = types.ModuleType("rlconform_traced")
        package.__path__ = [os.path.dirname(here)]  # noqa: PTH120
        plan = importlib.import_module("rlconform_traced.tracer.plan")
        part = "audit" if plan.AUDIT else "tracer"
        importlib.import_module(f"rlconform_traced.{part}.start").start()
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        theirs = sys.modules["sitecustomize"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(theirs)


_start()
