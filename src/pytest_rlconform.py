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


def _asserting(check: Callable[..., Any], holds: Callable[[Any], bool]) -> Callable[..., Any]:
    from rlconform.api import InputError

    def assertion(*arguments: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        try:
            found = check(*arguments, **options)
        except InputError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if not holds(found):
            pytest.fail(str(found), pytrace=False)
        return found

    return assertion


@pytest.fixture
def assert_reproducible() -> Callable[..., Any]:
    """Takes the arguments of `rlconform.api.check_reproducible`, and fails with the diagnosis."""
    from rlconform.api import check_reproducible

    return _asserting(check_reproducible, lambda found: found.identical)


@pytest.fixture
def assert_sound() -> Callable[..., Any]:
    """Takes the arguments of `rlconform.api.check_sound`, and fails with the findings."""
    from rlconform.api import check_sound

    return _asserting(check_sound, lambda found: not found.findings)
