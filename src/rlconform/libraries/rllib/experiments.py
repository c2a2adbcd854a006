"""Reads the YAML files of `rllib train` and of RLlib's tuned examples. Nothing is evaluated."""

import difflib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlconform.core.errors import InputError
from rlconform.core.tables import suggestion
from rlconform.core.text import read_text
from rlconform.probe.protocol import Settings

_SOURCE = re.compile(r"(?i)(.*\.ya?ml)(?::(.+))?")
_KEYS = ("run", "env", "config")
#: YAML 1.1 reads 5e-5 as text, which nobody means.
_EXPONENT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$")
_MOST_VALUES = 100_000


@dataclass(frozen=True)
class Experiment:
    algorithm: str
    env: str
    env_config: Settings
    settings: Settings
    notes: list[str]


def is_experiment(source: str) -> bool:
    return bool(_SOURCE.fullmatch(source))


def _load(file: Path) -> Any:
    import yaml  # only here: the torch cases run without it

    class Loader(yaml.SafeLoader):
        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            keys = [key for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
            for number, key in enumerate(keys):
                if key.value != "<<" and key.value in (other.value for other in keys[:number]):
                    raise InputError(
                        f"{file}, line {key.start_mark.line + 1}: {key.value} is given twice"
                    )
            return super().construct_mapping(node, deep)

    Loader.add_implicit_resolver("tag:yaml.org,2002:float", _EXPONENT, list("-+.0123456789"))
    plain: Any = {"python/tuple": Loader.construct_yaml_seq, "timestamp": Loader.construct_yaml_str}
    for tag, construct in plain.items():
        Loader.add_constructor(f"tag:yaml.org,2002:{tag}", construct)
    try:
        # A no-break space comes from pasting, and YAML would take it for part of a word.
        documents = list(yaml.load_all(read_text(file).replace("\xa0", " "), Loader))
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{file}: not valid YAML: {' '.join(str(error).split())}") from None
    if len(documents := list(filter(None, documents))) != 1:
        raise InputError(f"{file}: it holds {len(documents)} documents, but should hold one")
    return documents[0]


def _chosen(file: Path, document: Any, name: str | None) -> dict[Any, Any]:
    if not isinstance(document, dict):
        raise InputError(f"{file}: it should be a table with run, env and config")
    if not name and set(document) & set(_KEYS):
        return document
    found = {str(k): v for k, v in document.items() if isinstance(v, dict) and set(v) & set(_KEYS)}
    if not found:
        raise InputError(f"{file}: it has no experiment, a table with run, env and config")
    if name and name not in found:
        raise InputError(f"{file}: there is no experiment {name!r}; {suggestion(name, found)}")
    if not name and len(found) > 1:
        hint = f"{file.name}:{next(iter(found))}"
        raise InputError(f"{file}: it has {len(found)} experiments; name one, as in {hint}")
    return found[name] if name else next(iter(found.values()))


def _plain(file: Path, value: Any, notes: list[str]) -> Any:
    """As JSON holds it, with the first value of each grid search."""
    count = 0

    def visit(value: Any, key: str) -> Any:
        nonlocal count
        if (count := count + 1) > _MOST_VALUES:
            raise InputError(f"{file}: it holds more than {_MOST_VALUES:,} values")
        if isinstance(value, list):
            return [visit(item, key) for item in value]
        if not isinstance(value, dict):
            return value
        if list(value) == ["grid_search"] and value["grid_search"]:
            notes.append(f"{key} is a grid search, of which the first value was taken")
            return visit(next(iter(value["grid_search"])), key)
        return {name: visit(item, name) for name, item in value.items()}

    try:
        return json.loads(json.dumps(visit(value, "")))
    except (TypeError, RecursionError):
        raise InputError(f"{file}: it should hold only tables, lists, text and numbers") from None


def read_experiment(source: str) -> Experiment:
    """`source` is `FILE.yaml`, or `FILE.yaml:NAME` for one of several experiments."""
    found, notes = _SOURCE.fullmatch(source), list[str]()
    assert found
    file = Path(found[1])
    table = _plain(file, _chosen(file, _load(file), found[2]), notes)
    for key in table:  # the other keys are Tune's, such as stop
        absent = [name for name in _KEYS if name not in table]
        if key not in _KEYS and (close := difflib.get_close_matches(key.lower(), absent, 1, 0.65)):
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
