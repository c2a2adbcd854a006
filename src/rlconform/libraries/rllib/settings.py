"""Turns a user's settings into changes to a recipe. Values are parsed, never evaluated."""

import ast
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rlconform.core.errors import InputError
from rlconform.core.tables import merged, suggestion
from rlconform.libraries.rllib.experiments import is_experiment
from rlconform.libraries.rllib.setting_checks import check_model_settings
from rlconform.probe.protocol import Recipe, SettingNames, Settings
from rlconform.questions.models.setting_values import check_value, located

_MODULE_KEYS = ("module", "module_class", "rl_module", "custom_model")
_MODEL_PREFIXES = ("model", "model_config")
RUNNER_KEYS = ("num_env_runners", "num_rollout_workers", "num_workers")
_STATE_FILES = ("class_and_ctor_args.pkl", "algorithm_state.pkl")
_WORDS = {"true": True, "false": False, "none": None, "null": None}


def _checkpoint_folder(path: Path) -> Path:
    """The checkpoint that a path names: itself, a file in it, or a trial with its last one."""
    latest_first = sorted(path.glob("checkpoint_*"), reverse=True)
    for folder in (path.parent if path.is_file() else path, *latest_first):
        if any((folder / name).is_file() for name in _STATE_FILES):
            return folder.absolute()
    raise InputError(f"{path} is no checkpoint of Ray 2: it has no {' and no '.join(_STATE_FILES)}")


def located_source(name: str) -> str:
    """A config, a YAML file or a checkpoint, with any path absolute. Empty for a plain name."""
    if is_experiment(name):
        file, _, experiment = re.split(r"(?i)(?<=\.yaml)(:)|(?<=\.yml):|$", name, maxsplit=1)
        if not (path := Path(file).expanduser()).is_file():
            raise InputError(f"{file}: no such file")
        return str(path.absolute()) + f":{experiment}" * bool(experiment)
    path = Path(name).expanduser()
    if name.endswith(".py") or (":" in name and not path.exists()):
        return located(name)
    if path.name == name and not any((path / file).is_file() for file in _STATE_FILES):
        # Tune names its folders of results after the algorithm.
        return str(_checkpoint_folder(path)) if any(path.glob("checkpoint_*")) else ""
    if not path.exists():
        raise InputError(f"{name}: no such folder")
    return str(_checkpoint_folder(path))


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


def _path(where: str, key: str, known: SettingNames) -> list[str]:
    first, *rest = key.split(".")
    if first in (*_MODEL_PREFIXES, known["model_table"]):
        return [known["model_table"], *rest]
    if first in known["model"]:
        return [known["model_table"], first, *rest]
    if first in (*known["algorithm"], *RUNNER_KEYS):
        return [first, *rest]
    hint = suggestion(first, [*known["model"], *known["algorithm"]], list_all=False)
    raise InputError(f"{where}: there is no setting {first!r}; {hint}")


def _check(where: str, config: Settings, known: SettingNames) -> None:
    for key, value in config.items():
        if key in RUNNER_KEYS and not (type(value) is int and value >= 0):
            raise InputError(f"{where}: {key} is {value!r}, but should be a whole number")
        if key == known["model_table"] and not isinstance(value, dict):
            raise InputError(f"{where}: model is {value!r}, but should be a table")
        if key == "model":  # on RLModules, the user's own module may have settings of its own
            check_model_settings(where, value, known)
        elif key != known["model_table"]:
            check_value(where, key, value, known)
        if key == "evaluation_config" and isinstance(value, dict):
            as_changes(value, known, f"{where}, evaluation_config")


def as_changes(settings: Settings, known: SettingNames, where: str = "--config") -> Recipe:
    changes: Recipe = {}
    for key, value in settings.items():
        if key.partition(".")[0] in _MODULE_KEYS:
            if not isinstance(value, str) or ":" not in value:
                raise InputError(f"{where}: {key} should be FILE.py:CLASS or package.module:CLASS")
            changes["module"] = value
            continue
        path = _path(where, key, known)
        if known["kinds"].get(path[0]) == ["whole"] and isinstance(value, float) and value % 1 == 0:
            value = int(value)  # as in 1e4
        for name in reversed(path):
            value = {name: value}
        changes = merged(changes, {"config": value})
    _check(where, changes.get("config", {}), known)
    return changes
