"""Reads a YAML file of settings, for any library. Nothing in it is evaluated."""

import json
import re
from pathlib import Path
from typing import Any

from rlconform.core.errors import InputError
from rlconform.core.text import read_text

_SOURCE = re.compile(r"(?i)(.*\.ya?ml)(?::(.+))?")
#: YAML 1.1 reads 5e-5 as text, which nobody means.
_EXPONENT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$")
_MOST_VALUES = 100_000
#: The keys of an experiment of RLlib's.
EXPERIMENT_KEYS = ("run", "env", "config")
_ZOO_KEYS = ("n_timesteps", "policy")


def is_yaml(source: str) -> bool:
    return bool(_SOURCE.fullmatch(source))


def file_and_entry(source: str) -> tuple[Path, str]:
    """`source` is `FILE.yaml` or `FILE.yaml:ENTRY`."""
    found = _SOURCE.fullmatch(source)
    assert found
    return Path(found[1]), found[2] or ""


def load_yaml(file: Path) -> Any:
    import yaml  # only here: the torch cases run without it

    class Loader(yaml.SafeLoader):
        def compose_mapping_node(self, anchor: Any) -> Any:
            node = super().compose_mapping_node(anchor)
            keys = [key for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
            for number, key in enumerate(keys):
                if key.value != "<<" and key.value in (other.value for other in keys[:number]):
                    line = key.start_mark.line + 1
                    raise InputError(f"{file}, line {line}: {key.value} is given twice")
            return node

    Loader.add_implicit_resolver("tag:yaml.org,2002:float", _EXPONENT, list("-+.0123456789"))
    plain: Any = {"python/tuple": Loader.construct_yaml_seq, "timestamp": Loader.construct_yaml_str}
    for tag, construct in plain.items():
        Loader.add_constructor(f"tag:yaml.org,2002:{tag}", construct)
    try:
        # A no-break space comes from pasting, and YAML would take it for part of a word.
        documents = list(yaml.load_all(read_text(file).replace("\xa0", " "), Loader))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{file}: not valid YAML: {' '.join(str(error).split())}") from None
    if len(documents := list(filter(None, documents))) != 1:
        raise InputError(f"{file}: it holds {len(documents)} documents, but should hold one")
    return documents[0]


def is_zoo_document(document: Any) -> bool:
    """Whether it has the entries of RL Baselines3 Zoo, and no experiment of RLlib's."""
    if not isinstance(document, dict):
        return False
    keys = {key for entry in document.values() if isinstance(entry, dict) for key in entry}
    return not keys.isdisjoint(_ZOO_KEYS) and {*keys, *document}.isdisjoint(EXPERIMENT_KEYS)


def as_json(file: Path, value: Any, notes: list[str]) -> Any:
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
