"""The last release's suites, example and module paths work, unchanged, with today's package."""

import importlib
import io
import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from rlconform.results.file import read_results

ROOT = Path(__file__).parent.parent
RELEASE = "b02cc07"
#: One row of each test, on the CPU. `test_flattened_model[PPO-nested]` is one that is retired.
ROWS = """A2C-point-cpu] DDPG-actor-inference-1-cpu] test_libtorch_forward[actor-inference-1-cpu]
test_rllib_forward[vector-inference-1-cpu] test_mixed_encoder[floor-1] test_sampled_step
test_inference_mode test_batched_environments test_libtorch_repeats[cpu] [PPO-cpu] [PPO-train]
[PPO-channels_first] [PPO-discrete] [PPO-nested] [PPO-discrete-prepared] [DQN-seeded_replay-cpu]
test_same_seed[DQN-cpu]"""


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    assert archive.returncode == 0, "this test needs the history: git fetch --unshallow"
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


@pytest.fixture
def checkout(released, tmp_path):
    """Today's package and fixtures, under the release's suites/."""
    for name in ("src", "fixtures"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("conftest.py", "pyproject.toml"):
        shutil.copy(released / name, tmp_path)
    shutil.copytree(released / "suites", tmp_path / "suites")
    return tmp_path


def test_every_old_module_of_the_driver_imports(released):
    package = released / "src"
    for file in (package / "rlconform").rglob("*.py"):
        parts = [
            part for part in file.relative_to(package).with_suffix("").parts if part != "__init__"
        ]
        if "probe" not in parts and "__main__" not in parts:
            importlib.import_module(".".join(parts))


def test_every_name_that_the_released_suites_use_is_there(released):
    from rlconform import jobs

    texts = [file.read_text() for file in (released / "suites").rglob("*.py")]
    for text in texts:
        for statement in re.findall(r"from rlconform\S* import (?:\([^)]*\)|.*)", text):
            exec(statement, {})
    names = {name for text in texts for name in re.findall(r"\bjobs\.(\w+)", text)}
    assert len(names) > 5
    assert [name for name in names if not hasattr(jobs, name)] == []


def test_the_released_suites_run(run_pytest, checkout):
    chosen = " or ".join(ROWS.split())
    words = ["--benchmark-disable", "--rl-results=out.json", "-k", chosen]
    done = run_pytest(*words, cwd=checkout, PYTHONPATH=str(checkout / "src"))
    assert done.returncode == 0, done.stdout
    cases = read_results(checkout / "out.json").cases.values()
    files = {f.relative_to(checkout / "suites").as_posix() for f in checkout.glob("suites/*/*.py")}
    ran = {case.id.partition("::")[0] for case in cases if case.verdict != "not-run"}
    assert ran == {file for file in files if "project" not in file}
    assert {case.verdict for case in cases} == {"pass", "known-fault", "unsupported"}


@pytest.mark.slow
def test_the_released_example_runs_on_the_released_suites(released, checkout):
    project = shutil.copytree(released / "examples/parking", checkout / "parking")
    variables = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
    done = subprocess.run(
        [sys.executable, "-m", "rlconform", "check", "-n", "0", "--rl-results=out.json"],
        cwd=project,
        env=variables | {"PYTHONPATH": str(checkout / "src")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    cases = read_results(project / "out.json").cases.values()
    assert len(cases) == 14
    others = [(case.name, case.expectation) for case in cases if case.verdict != "pass"]
    assert others == [("test_training_logs[DQN-sensors]", "dqn-has-no-curves")]
