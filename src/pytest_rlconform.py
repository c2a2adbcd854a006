"""The part of rlconform that every pytest run loads. It imports nothing until it is used."""

from collections.abc import Callable, Sequence
from typing import Any

import pytest

_PATH_OPTIONS = (
    "--rl-python",
    "--rl-results",
    "--rl-expectations",
    "--rl-baseline",
    "--rl-project",
    "--rl-plugin",
)
_JOINED = pytest.StashKey[list[str]]()


def joined_paths(words: Sequence[str]) -> list[str]:
    joined: list[str] = []
    for word in map(str, words):
        if joined and joined[-1] in _PATH_OPTIONS and not word.startswith("-"):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> None:
    """pytest looks for its settings before it knows our options, and takes the PATH in
    `--rl-python PATH` for the folder to test. Such a run starts again with `--rl-python=PATH`.
    """
    given = early_config.invocation_params.args
    if len(joined := joined_paths(given)) < len(given):
        early_config.stash[_JOINED] = joined
        args.clear()


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    return pytest.main(config.stash[_JOINED]) if _JOINED in config.stash else None


@pytest.fixture
def assert_reproducible() -> Callable[..., Any]:
    """Takes the arguments of `rlconform.api.check_reproducible`, and fails with the diagnosis."""
    from rlconform.api import InputError, check_reproducible

    def check(*arguments: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        try:
            found = check_reproducible(*arguments, **options)
        except InputError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if not found.identical:
            pytest.fail(str(found), pytrace=False)
        return found

    return check
