"""Puts the tracer's parts into a process."""

from __future__ import annotations

import os
import sys

from ..runtime.patching import after_import
from . import (
    environments,
    files,
    global_generators,
    listings,
    networks,
    optimizers,
    plan,
    processes,
    writer,
    zoom,
)
from .frames import user_files


def _note_user_files() -> None:
    """Once training has begun, for the driver to search for sets of names and loops over them."""
    for file in sorted(user_files()):
        plan.note("user file", os.path.abspath(file))  # noqa: PTH100


def announce() -> None:
    """Notes this interpreter, and each `--own` package, so that a misspelt one can be refused."""
    plan.note("python", text=sys.executable)
    for name in plan.OWN:
        after_import(name, lambda module: plan.note("own", module.__name__))


def start() -> None:
    announce()
    for part in (listings, writer, processes, files, optimizers, networks, environments, zoom):
        part.install()
    if plan.PINNING:
        from . import clocks, cuda, entropy, memory, threads

        for part in (entropy, threads, clocks, memory, cuda):
            part.install()
    writer.AT_NEW_STAGE.append(_note_user_files)
    global_generators.install()
