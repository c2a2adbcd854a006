"""The pytest hooks through which a team adds to the suites. docs/extending.md has an example."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pytest


@pytest.hookspec
def pytest_rlconform_cases(config: pytest.Config) -> Sequence[Path]:
    """Folders of cases, each collected as one more suite when a run names no paths."""
    return ()


@pytest.hookspec
def pytest_rlconform_operations(config: pytest.Config) -> Mapping[str, str]:
    """More operations for probes: for each name, `FILE.py:FUNCTION` with an absolute path."""
    return {}


@pytest.hookspec
def pytest_rlconform_expectations(config: pytest.Config) -> Sequence[Path]:
    """More files of expectations. They apply as they are written."""
    return ()
