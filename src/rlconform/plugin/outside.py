"""Loads a team's plugins, and gathers what their hooks add to a run."""

import importlib.util
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from rlconform.core.errors import InputError
from rlconform.probe.protocol import FUNCTIONS
from rlconform.results.expectations import Expectation, load_expectations


@dataclass(frozen=True)
class Additions:
    suites: list[Path]
    operations: dict[str, str]
    expectations: list[Expectation]


def _register(config: pytest.Config, file: Path) -> None:
    name = f"rlconform_plugin_{len(config.pluginmanager.get_plugins())}_{file.stem}"
    spec = importlib.util.spec_from_file_location(name, file)
    if not (file.is_file() and spec and spec.loader):
        raise InputError(f"the plugin {file} is not a Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise InputError(f"the plugin {file} raises {type(error).__name__}: {error}") from None
    config.pluginmanager.register(module, name)


def gather(config: pytest.Config, plugins: Iterable[Path]) -> Additions:
    for file in dict.fromkeys(file.resolve() for file in plugins):
        _register(config, file)
    hook, operations = config.hook, dict[str, str]()
    for table in hook.pytest_rlconform_operations(config=config):
        for name, function in table.items():
            if name in FUNCTIONS or name in operations:
                raise InputError(f"the operation {name!r} is defined twice; choose another name")
            if not Path(function.rpartition(":")[0]).is_file():
                raise InputError(
                    f"the operation {name!r} is {function}, but should be FILE.py:NAME"
                )
            operations[name] = function
    suites = [
        Path(p).resolve() for some in hook.pytest_rlconform_cases(config=config) for p in some
    ]
    files = [Path(p) for some in hook.pytest_rlconform_expectations(config=config) for p in some]
    entries = [replace(entry, tested=()) for file in files for entry in load_expectations(file)]
    return Additions(suites, operations, entries)
