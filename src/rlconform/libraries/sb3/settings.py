"""Turns a user's settings into changes to a recipe. Values are parsed, never evaluated."""

from pathlib import Path
from typing import Any

from rlconform.core.errors import InputError
from rlconform.core.tables import merged, suggestion
from rlconform.probe.protocol import SettingNames, Settings
from rlconform.questions.models.setting_values import check_value, located

_POLICY = "policy_kwargs"
#: Settings that take a number, or a number with its unit.
_OF_SEVERAL_KINDS = ("train_freq",)
#: This setting takes true or false, or a table of arguments.
_NORMALIZE = "normalize"


def _with_objects(value: Any, folder: Path) -> Any:
    """`package.module:NAME` and `FILE.py:NAME` stand for that class, function or object."""
    if isinstance(value, dict) and set(value) != {"find"}:
        return {key: _with_objects(item, folder) for key, item in value.items()}
    return {"find": located(value, folder)} if isinstance(value, str) and ":" in value else value


def as_config(settings: Settings, known: SettingNames, where: str, folder: Path) -> Settings:
    """A setting of the policy may stand without `policy_kwargs.` before it."""
    config: Settings = {}
    for key, value in _with_objects(settings, folder).items():
        path = key.split(".")
        if path[0] not in known["algorithm"]:
            if path[0] not in known["model"]:
                hint = suggestion(path[0], [*known["algorithm"], *known["model"]], list_all=False)
                raise InputError(f"{where}: there is no setting {path[0]!r}; {hint}")
            path.insert(0, _POLICY)
        elif key not in _OF_SEVERAL_KINDS and not (key == _NORMALIZE and isinstance(value, dict)):
            check_value(where, key, value, known)
        if known["kinds"].get(key) == ["whole"] and isinstance(value, float):
            value = int(value)  # as in 1e4
        for name in reversed(path):
            value = {name: value}
        config = merged(config, value)
    inner = config.get(_POLICY, {})
    if not isinstance(inner, dict):
        raise InputError(f"{where}: {_POLICY} is {inner!r}, but should be a table")
    # A policy class of the user's may take any setting.
    for key in () if isinstance(config.get("policy"), dict) else inner.keys() - known["model"]:
        hint = suggestion(key, known["model"], list_all=False)
        raise InputError(f"{where}: {_POLICY} has no setting {key!r}; {hint}")
    return config
