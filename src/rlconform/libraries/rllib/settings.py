"""Turns a user's settings into changes to a recipe. Values are parsed, never evaluated."""

import ast
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rlconform.core.errors import InputError
from rlconform.core.tables import merged, suggestion
from rlconform.probe.protocol import SETTINGS, Recipe, SettingNames, Settings
from rlconform.target.pool import Job, ProbePool

_MODULE_KEYS = ("module", "module_class", "rl_module", "custom_model")
_MODEL_PREFIXES = ("model", "model_config")
_RUNNER_KEYS = ("num_env_runners", "num_rollout_workers", "num_workers")
#: Some old algorithms default to 32.
_MOST_DEFAULT_RUNNERS = 2
_WORDS = {"true": True, "false": False, "none": None, "null": None}


def located(name: str) -> str:
    """`FILE.py:NAME` with an absolute path, since the probe works in another folder."""
    file, _, attribute = name.rpartition(":")
    if name.endswith(".py"):
        raise InputError(f"{name}: name the class as well, as in {name}:MyClass")
    if not file.endswith(".py"):
        return name
    if not (path := Path(file).expanduser()).is_file():
        raise InputError(f"{file}: no such file")
    return f"{path.absolute()}:{attribute}"


def _value(key: str, text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    for parse in (json.loads, ast.literal_eval):
        try:
            return json.loads(json.dumps(parse(text)))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    if text[:1] in tuple("[({"):
        raise InputError(f"--config {key}: {text!r} is not a list or table of plain values")
    return text


def parse_settings(pairs: Sequence[str]) -> Settings:
    settings = {}
    for pair in pairs:
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not (key and equals):
            raise InputError(f"--config {pair}: write KEY=VALUE")
        settings[key] = located(text) if key in _MODULE_KEYS else _value(key, text)
    return settings


def as_changes(settings: Settings, known: SettingNames, where: str = "--config") -> Recipe:
    changes: Recipe = {}
    for key, value in settings.items():
        first, *rest = key.split(".")
        if first in _MODULE_KEYS:
            changes["module"] = value
            continue
        if first in _MODEL_PREFIXES:
            path = [known["model_table"], *rest]
        elif first in known["model"]:
            path = [known["model_table"], first, *rest]
        elif first in known["algorithm"]:
            path = [first, *rest]
        else:
            hint = suggestion(first, [*known["model"], *known["algorithm"]], list_all=False)
            raise InputError(f"{where}: there is no setting {first!r}; {hint}")
        for name in reversed(path):
            value = {name: value}
        changes = merged(changes, {"config": value})
    return changes


def with_settings(
    lab: ProbePool, recipe: Recipe, settings: Settings, where: str, *, for_models: bool
) -> Recipe:
    known = lab.run(Job(SETTINGS, {"recipe": recipe}))
    runners = recipe["runners"]
    if not for_models:  # a model is the same with any number of runners
        runners = min(known["default_runners"], _MOST_DEFAULT_RUNNERS)
    settings = dict(settings)
    for key in _RUNNER_KEYS:
        runners = settings.pop(key, runners)
    return merged(recipe, {**as_changes(settings, known, where), "runners": runners})
