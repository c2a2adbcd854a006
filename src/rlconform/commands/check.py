"""Runs the suites from any folder, untouched by the pytest settings and plugins found there."""

import importlib.util
import os
import sys

from pytest_rlconform import joined_paths
from rlconform import paths


def pytest_arguments(words: list[str]) -> list[str]:
    located = [
        str(paths.DATA / word) if word.partition("/")[0] == "suites" else word
        for word in joined_paths(words)
    ]
    plugins = ["-p", "xdist.plugin", "-p", "rlconform.plugin"]
    if importlib.util.find_spec("pytest_benchmark"):
        plugins += ["-p", "pytest_benchmark.plugin"]
    return ["-c", str(paths.CHECK_SETTINGS), f"--rootdir={paths.DATA}", *plugins, *located]


def run(words: list[str]) -> int:
    import pytest

    for name in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
        os.environ.pop(name, None)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    sys.dont_write_bytecode = True
    return int(pytest.main(pytest_arguments(words)))
