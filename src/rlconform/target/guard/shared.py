"""The tracer's modules that write the journal. The guard loads them without the rest of it."""

import importlib
import sys
import types
from typing import Any

from rlconform.core import paths

_package = sys.modules["rlconform_journal"] = types.ModuleType("rlconform_journal")
_package.__path__ = [str(paths.PROBE / "tracer")]
journal: Any = importlib.import_module("rlconform_journal.journal")
copies: Any = importlib.import_module("rlconform_journal.copies")
claims: Any = importlib.import_module("rlconform_journal.claims")
