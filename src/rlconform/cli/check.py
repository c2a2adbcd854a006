"""Runs the suites from any folder, untouched by the pytest settings and plugins found there."""

import importlib.util
import os
import sys
from pathlib import Path

import pytest

from pytest_rlconform import joined_paths
from rlconform.core import paths
from rlconform.project.config import PROJECT_CASES, find_project


def _is_suite(word: str) -> bool:
    return word.partition("/")[0] == "suites"


def _has_project_cases(path: Path) -> bool:
    if path.name == "benchmarks":  # the folder has always meant the libraries' benchmarks
        return False
    return path.name == PROJECT_CASES or any(path.rglob(PROJECT_CASES))


def _project_options(words: list[str]) -> list[str]:
    """In a project's folder its cases run, in parallel, unless the words name other cases."""
    named = [paths.DATA / word.partition("::")[0] for word in words if _is_suite(word)]
    given = [word.partition("=")[2] for word in words if word.startswith("--rl-project=")]
    if given:
        return [] if given[-1] == "none" else ["-n", "auto"]
    if all(map(_has_project_cases, named)) and (file := find_project(Path.cwd())):
        return [f"--rl-project={os.path.relpath(file)}", "-n", "auto"]
    return []


def pytest_arguments(words: list[str]) -> list[str]:
    words = joined_paths(words)
    located = [str(paths.DATA / word) if _is_suite(word) else word for word in words]
    plugins = ["-p", "xdist.plugin", "-p", "rlconform.plugin"]
    if importlib.util.find_spec("pytest_benchmark"):
        plugins += ["-p", "pytest_benchmark.plugin"]
    settings = ["-c", str(paths.CHECK_SETTINGS), f"--rootdir={paths.DATA}"]
    return [*settings, *plugins, *_project_options(words), *located]


def run(words: list[str]) -> int:
    measuring = any(word.startswith("--benchmark-") for word in words)
    if measuring and not importlib.util.find_spec("pytest_benchmark"):
        print("rlconform check: --benchmark options need pytest-benchmark", file=sys.stderr)
        return pytest.ExitCode.USAGE_ERROR
    for name in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
        os.environ.pop(name, None)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    sys.dont_write_bytecode = True
    return int(pytest.main(pytest_arguments(words)))
