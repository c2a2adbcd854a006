"""Chooses the remedies that a config needs on the installed Ray, and applies them."""

from __future__ import annotations

import functools
import importlib.metadata
import sys
import warnings
from typing import Any

from .catalogue import NEWEST_TESTED, REMEDIES, Remedy
from .guard import applied_to, guarded


def missing_from(config: Any) -> list[Remedy]:
    """The remedies that the config needs on this Ray, and has not got."""
    from packaging.specifiers import SpecifierSet  # Ray requires it

    version = importlib.metadata.version("ray")
    return [
        remedy
        for remedy in (() if isinstance(config, dict) else REMEDIES)
        if any(SpecifierSet(one).contains(version, prereleases=True) for one in remedy.versions)
        and remedy.concerns(config)
        and remedy.function not in applied_to(config)
    ]


def _check_order(applied: set[str], *, algorithm: Any, **_: Any) -> None:
    """Tune builds an algorithm from a dict, so its config no longer knows what was applied."""
    late = {remedy.function for remedy in missing_from(algorithm.config)} - applied
    if "order_agents" in applied and isinstance(algorithm.config.policies, set):
        late.add("order_agents")
    if late:
        raise ValueError(
            f"The config was changed after apply_remedies, and now needs {', '.join(sorted(late))}."
            " Call apply_remedies after your own settings."
        )


def apply_remedies(config: Any) -> Any:
    """Applies the remedies for the bugs that the installed Ray has, and names them on stderr.

    Call it after your own settings. It changes the config, and returns it.
    """
    if not (isinstance(config, dict) or hasattr(config, "algo_class")):
        kind = type(config).__name__
        raise TypeError(f"apply_remedies takes an AlgorithmConfig of RLlib, and not a {kind}")
    from packaging.version import Version

    version = importlib.metadata.version("ray")
    if Version(version) > Version(NEWEST_TESTED):
        warnings.warn(
            f"The remedies are tested up to Ray {NEWEST_TESTED}, so Ray {version} gets none. "
            "`rlconform check` shows whether it still has the bugs.",
            stacklevel=2,
        )
    needed = missing_from(config)
    for remedy in needed:
        config = remedy.apply(config)
    names = ", ".join(remedy.function for remedy in needed) or "none"
    print(f"Remedies applied for Ray {version}: {names}", file=sys.stderr)
    if not needed:
        return config
    from .callbacks import add_callback

    check = functools.partial(_check_order, set(applied_to(config)))
    return guarded(config, "apply_remedies", lambda c: add_callback(c, "on_algorithm_init", check))
