"""Finds the classes and functions that a recipe names."""

from __future__ import annotations

import functools
import hashlib
import importlib
import importlib.util
import sys
from pathlib import Path
from typing import Any


def find(name: str) -> Any:
    """`module.attribute` in fixtures/, `package.module:attribute`, or `FILE.py:attribute`."""
    source, colon, attribute = name.rpartition(":")
    if not colon:
        source, _, attribute = f"rlconform_fixtures.{name}".rpartition(".")
    module = _load_file(source) if source.endswith(".py") else importlib.import_module(source)
    return functools.reduce(getattr, attribute.split("."), module)


def _load_file(path: str) -> Any:
    name = f"rlconform_file_{hashlib.sha1(path.encode()).hexdigest()[:8]}"
    if name not in sys.modules:
        sys.path.append(str(Path(path).parent))  # as for a script, its neighbours can be imported
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec and spec.loader
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
        cloudpickle = sys.modules.get("ray.cloudpickle")
        if cloudpickle and hasattr(cloudpickle, "register_pickle_by_value"):
            cloudpickle.register_pickle_by_value(module)  # Ray's workers cannot import this name
    return sys.modules[name]


def resolve(value: Any) -> Any:
    """A config in which each `{"find": NAME}` has become the object that it names."""
    if not isinstance(value, dict):
        return value
    if set(value) == {"find"}:
        return find(value["find"])
    return {key: resolve(item) for key, item in value.items()}
