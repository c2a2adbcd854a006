"""Builds the target of one tox cell, then runs the suites on it. tox.ini sets the variables.

With `--install-only` it stops after the first step, which is the only one that needs a registry.
"""

import os
import sys

import pytest

from rlconform.environments import build
from rlconform.errors import InputError


def main(words: list[str]) -> int:
    cell, cutoff = os.environ["TOX_ENV_NAME"], os.environ["RL_CUTOFF"]
    requirements = os.environ["RL_REQUIRES"].split()
    try:
        target = build(requirements, os.environ["RL_PYTHON"], cutoff, fresh=not cutoff)
    except InputError as error:
        print(f"{cell}: {error}", file=sys.stderr)
        return 2
    if words == ["--install-only"]:
        print(target)
        return 0
    options = ["-n", "auto", f"--rl-python={target}", f"--rl-results=results/{cell}.json"]
    return pytest.main([*options, *words])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
