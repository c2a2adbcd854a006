"""The shared fixtures of rlconform's own tests.

Where rlconform is not installed, pytest takes the value in `--require cuda` for a path, and then
loads this file for a run of the suites too. So its imports at the top need only pytest.
"""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from rlconform.cli import main
from rlconform.core import paths
from rlconform.target.client import ray_containment
from rlconform.target.sandbox import Contained

ROOT = Path(__file__).parent.parent
#: These start first, so that no core is left idle while one of them ends the run.
LONG_FILES = ("test_installed.py", "test_released.py", "test_tape.py")


def pytest_pycollect_makemodule():
    from hypothesis import settings

    quick = {"derandomize": True, "deadline": None, "max_examples": 150, "database": None}
    settings.register_profile("quick", **quick)
    settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name not in LONG_FILES)


@pytest.fixture(autouse=True)
def bytecode(monkeypatch):
    """Scripts that import torch start three times as fast with it."""
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(paths.cache_dir("bytecode")))


@pytest.fixture
def cli(capsys):
    """Runs a command, and returns its status, output and errors. `--json` output is parsed."""

    def run(*words):
        status = main(list(map(str, words)))
        printed = capsys.readouterr()
        return status, json.loads(printed.out) if "--json" in words else printed.out, printed.err

    return run


@pytest.fixture(scope="session")
def run_pytest():
    def run(*words, cwd=ROOT, **variables):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
        return subprocess.run(
            [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *map(str, words)],
            cwd=cwd,
            env=environment | variables,
            capture_output=True,
            text=True,
        )

    return run


@pytest.fixture(scope="session")
def wait_for():
    def wait(condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline, "the condition never came true"
            time.sleep(0.05)
        return found

    return wait


@pytest.fixture
def all_end(wait_for):
    import psutil

    def ended(process):
        try:
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return lambda processes: wait_for(lambda: all(map(ended, processes)), 30)


@pytest.fixture(scope="session")
def run_contained(wait_for):
    """Runs a script that starts Ray, inside the probes' containment. Returns what it prints."""

    def run(*words, python=sys.executable, **variables):
        with contextlib.closing(Contained()) as box:
            environment = ray_containment(box.scratch, os.environ) | variables
            command = list(map(str, [python, *words]))
            box.start(command, environment, cwd=box.scratch, loopback=True, piped=False)
            wait_for(lambda: box.status() is not None, 600)
            assert box.status() == 0, box.tail(40)
            return box.output.read_text()

    return run
