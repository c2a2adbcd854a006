"""Reads the YAML files of `rllib train` and of RLlib's tuned examples. Nothing is evaluated."""

import difflib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlconform.core.errors import InputError
from rlconform.core.tables import suggestion
from rlconform.libraries import yaml_files
from rlconform.libraries.yaml_files import EXPERIMENT_KEYS
from rlconform.probe.protocol import Settings


@dataclass(frozen=True)
class Experiment:
    algorithm: str
    env: str
    env_config: Settings
    settings: Settings
    notes: list[str]


def is_experiment(source: str) -> bool:
    return yaml_files.is_yaml(source)


def _chosen(file: Path, document: Any, name: str) -> dict[Any, Any]:
    if not isinstance(document, dict):
        raise InputError(f"{file}: it should be a table with run, env and config")
    keys = set(EXPERIMENT_KEYS)
    if not name and set(document) & keys:
        return document
    found = {str(k): v for k, v in document.items() if isinstance(v, dict) and set(v) & keys}
    if not found:
        raise InputError(f"{file}: it has no experiment, a table with run, env and config")
    if name and name not in found:
        raise InputError(f"{file}: there is no experiment {name!r}; {suggestion(name, found)}")
    if not name and len(found) > 1:
        hint = f"{file.name}:{next(iter(found))}"
        raise InputError(f"{file}: it has {len(found)} experiments; name one, as in {hint}")
    return found[name] if name else next(iter(found.values()))


def read_experiment(source: str) -> Experiment:
    """`source` is `FILE.yaml`, or `FILE.yaml:NAME` for one of several experiments."""
    file, name = yaml_files.file_and_entry(source)
    document, notes = yaml_files.load_yaml(file), list[str]()
    if yaml_files.is_zoo_document(document):  # its own library finds the environment in it
        return Experiment("", source, {}, {}, [])
    table = yaml_files.as_json(file, _chosen(file, document, name), notes)
    for key in table:  # the other keys are Tune's, such as stop
        absent = [name for name in EXPERIMENT_KEYS if name not in table]
        close = difflib.get_close_matches(key.lower(), absent, 1, 0.65)
        if close and key not in EXPERIMENT_KEYS:
            raise InputError(f"{file}: unknown key {key!r}; did you mean {close[0]!r}?")
    settings = table.get("config") or {}
    if not isinstance(settings, dict):
        raise InputError(f"{file}: config should be a table")
    env, env_config = settings.pop("env", None) or table.get("env"), settings.pop("env_config", {})
    for key, value in {"run": table.get("run"), "env": env}.items():
        if not isinstance(value or "", str):
            raise InputError(f"{file}: {key} should be a name")
    if not isinstance(env_config or {}, dict):
        raise InputError(f"{file}: env_config should be a table")
    return Experiment(table.get("run") or "", env or "", env_config or {}, settings, notes)
