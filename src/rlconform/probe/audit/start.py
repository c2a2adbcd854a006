"""Puts one part of the audit into a process, beside the tracer's care of files and processes."""

from __future__ import annotations

import importlib
from typing import Any

from ..runtime.patching import after_import, replace, replace_method
from ..tracer import files, plan, processes, writer
from ..tracer.start import announce
from . import facts


def _uses_ray(*_: Any, **__: Any) -> None:
    facts.tell("ray")
    facts.finish()


def _stop_before_ray_starts() -> None:
    """Importing Ray is not enough, since libraries do that wherever it is installed."""
    after_import("ray.rllib", _uses_ray)
    after_import("ray", lambda ray: replace(ray, "init", _uses_ray))
    for name in ("ray.node", "ray._private.node"):
        after_import(name, lambda module: replace_method(module.Node, "__init__", _uses_ray))


def start() -> None:
    announce()
    for shared in (writer, processes, files):
        shared.install()
    _stop_before_ray_starts()
    importlib.import_module(f"{__package__}.{plan.AUDIT['part']}.start").install()
