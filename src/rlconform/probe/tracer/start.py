"""Puts the tracer's parts into a process."""

from __future__ import annotations

import os
import sys
from types import ModuleType

from . import global_generators, lanes, listings, plan, training, zoom
from .frames import owner


def _note_user_files() -> None:
    """Once training has begun, for the driver to search for the loop over a set."""
    for module in list(sys.modules.values()) if training.steps_taken == 1 else ():
        file = vars(module).get("__file__") if type(module) is ModuleType else None
        if isinstance(file, str) and owner(file) == "user" and os.path.isfile(file):  # noqa: PTH113
            plan.note("user file", os.path.abspath(file))  # noqa: PTH100


def start() -> None:
    plan.note("python", "")
    listings.install()
    lanes.install()
    training.install()
    zoom.install()
    if plan.PINNING:
        from . import clocks, cuda, entropy, memory, threads

        for part in (entropy, threads, clocks, memory, cuda):
            part.install()
        training.AFTER_STEP.append(_note_user_files)
    global_generators.install()
