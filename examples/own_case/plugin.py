"""Adds a team's own suite, probe operation and expectations to rlconform."""

from pathlib import Path

HERE = Path(__file__).parent


def pytest_rlconform_cases() -> list[Path]:
    return [HERE / "team"]


def pytest_rlconform_operations() -> dict[str, str]:
    return {"sample_actions": f"{HERE / 'operations.py'}:sample_actions"}


def pytest_rlconform_expectations() -> list[Path]:
    return [HERE / "expectations.toml"]
