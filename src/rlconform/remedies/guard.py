"""Turns a setting that would silently remove a remedy into an error.

Remedies extend a config's callbacks or its learner class, and RLlib's setters replace both.
"""

from __future__ import annotations

from typing import Any, Callable

_EXTENDED = {"callbacks_class": "callbacks", "_learner_class": "learner_class"}


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


def _keeps(new: Any, old: Any) -> bool:
    """Whether each old class or function is among the new ones, or is a base of one."""
    return all(
        any(part in getattr(other, "__mro__", [other]) for other in _listed(new))
        for part in _listed(old)
        if part is not None
    )


def applied_to(config: Any) -> dict[str, list[str]]:
    """The remedies that the config has got, each with the settings that it has extended."""
    return getattr(type(config), "_applied_remedies", {})


def _set(config: Any, key: str, value: Any) -> None:
    # An evaluation may have callbacks of its own.
    if key in _EXTENDED and not vars(config).get("in_evaluation"):
        lost = [name for name, keys in applied_to(config).items() if key in keys]
        if lost and not _keeps(value, vars(config).get(key)):
            raise ValueError(
                f"Setting {_EXTENDED[key]} now would remove {', '.join(lost)}. "
                "Apply the remedies after your own settings."
            )
    type(config)._unguarded.__setattr__(config, key, value)


def guarded(config: Any, name: str, remedy: Callable[[Any], Any]) -> Any:
    """The config with the remedy, unless it has that already."""
    if name in (applied := applied_to(config)):
        return config
    before = dict(vars(config))
    config = remedy(config)
    keys = [key for key in _EXTENDED if vars(config).get(key) is not before.get(key)]
    base = vars(type(config)).get("_unguarded", type(config))
    members: dict[str, Any] = {"__setattr__": _set, "_applied_remedies": {**applied, name: keys}}
    members.update(__module__=base.__module__, _unguarded=getattr(base, "_unguarded", base))
    config.__class__ = type(base.__name__, (base,), members)
    return config
