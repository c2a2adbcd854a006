"""Code that mends the libraries' known faults from outside. docs/remedies.md describes it.

It imports nothing else of rlconform, so this folder also works when it is copied into a code base.
"""

from __future__ import annotations

from typing import Any

from .applying import apply_remedies
from .catalogue import REMEDIES

__all__ = ["apply_remedies"]


def __getattr__(name: str) -> Any:
    """Each remedy of the catalogue, as in `from rlconform.remedies import order_agents`."""
    for remedy in REMEDIES:
        if remedy.function == name:
            return remedy.apply
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
