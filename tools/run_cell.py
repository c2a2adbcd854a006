"""Builds the target of one tox cell, then runs the suites on it. tox.ini sets the variables.

With `--install-only` it stops after the first step, which is the only one that needs a registry.
With `--bench` it measures the benchmarks, and runs nothing else.
"""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

from rlconform.core.errors import InputError
from rlconform.target.interpreter import find_interpreter
from rlconform.target.virtualenvs import build


def driver() -> Path:
    """tox's own interpreter, unless the cell asks for another Python."""
    if not (python := os.environ.get("RL_DRIVER")):
        return Path(sys.executable)
    project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
    requirements = [*project["dependencies"], *project["optional-dependencies"]["bench"]]
    return find_interpreter(str(build(requirements, python, os.environ["RL_CUTOFF"])))


def main(words: list[str]) -> int:
    cell, cutoff = os.environ["TOX_ENV_NAME"], os.environ["RL_CUTOFF"]
    requirements = os.environ["RL_REQUIRES"].split()
    try:
        target = build(requirements, os.environ["RL_PYTHON"], cutoff, fresh=not cutoff)
        python = driver()
    except InputError as error:
        print(f"{cell}: {error}", file=sys.stderr)
        return 2
    if "--install-only" in words:
        print(target)
        return 0
    options = ["-n", "auto", f"--rl-results=results/{cell}.json"]
    if "--bench" in words:
        name = "bench" if cell == "bench" else f"bench-{cell}"
        options = ["suites/benchmarks", "--benchmark-columns=median,iqr,ops,rounds"]
        options.append(f"--rl-results=results/{name}.json")
    rest = [word for word in words if word != "--bench"]
    pytest = [str(python), "-m", "pytest", f"--rl-python={target}", "--rl-strict"]
    return subprocess.call([*pytest, *options, *rest])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
