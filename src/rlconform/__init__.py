"""A conformance suite for reinforcement-learning stacks.

This file is valid Python 3.8 and imports nothing of ours, since `rlconform.remedies` runs in
production.
"""

from __future__ import annotations

import importlib
import sys
from importlib.machinery import ModuleSpec


class _OldPaths:
    """Is asked last, for a module that no file holds. An earlier release may have had it."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if not name.startswith("rlconform."):
            return None
        return importlib.import_module("rlconform.core.moved").stand_in(name)


sys.meta_path.append(_OldPaths())
