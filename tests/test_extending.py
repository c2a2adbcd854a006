"""What joins from outside: a team's case through the hooks, and a library's entry point."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rlconform.api import Job
from rlconform.libraries.interface import recipe
from rlconform.results.file import read_results

ROOT = Path(__file__).parent.parent
CHECK = [sys.executable, "-m", "rlconform", "check", "--rl-results=out.json"]


@pytest.fixture
def example(tmp_path):
    return shutil.copytree(ROOT / "examples/own_case", tmp_path / "own case")


def check(folder, *words):
    return subprocess.run([*CHECK, *words], cwd=folder, capture_output=True, text=True)


def test_a_teams_case_runs_beside_ours(example):
    chosen = "actions_repeat or (trainer_repeats and A2C-point-cpu)"
    done = check(example, "--rl-plugin", "plugin.py", "-n", "1", "-k", chosen)
    assert done.returncode == 0, done.stdout
    cases = read_results(example / "out.json").cases
    assert {name: case.verdict for name, case in cases.items()} == {
        "reproducibility/test_torch.py::test_trainer_repeats[A2C-point-cpu]": "pass",
        "team/test_actions.py::test_actions_repeat[reset]": "known-fault",
        "team/test_actions.py::test_actions_repeat[space]": "pass",
    }


def test_a_project_names_its_plugin_and_the_case_is_red_without_its_expectation(example):
    (example / "pyproject.toml").write_text('[tool.rlconform]\nplugins = ["plugin.py"]')
    (example / "expectations.toml").write_text("format = 1")
    assert check(example, "-n", "0").returncode == 1
    reset, space = read_results(example / "out.json").cases.values()
    assert (reset.verdict, reset.code, space.verdict) == ("fail", "actions-differ", "pass")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"sample_actions":', '"training.trace":', "defined twice"),
        ("operations.py", "gone.py", "should be FILE.py:NAME"),
        ("expectations.toml", "gone.toml", "No such file"),
        ("HERE =", "HERE", "raises SyntaxError"),
    ],
)
def test_a_mistake_in_a_plugin_gets_one_line(example, old, new, message):
    plugin = example / "plugin.py"
    plugin.write_text(plugin.read_text().replace(old, new))
    done = check(example, "--rl-plugin=plugin.py")
    (line,) = (done.stdout + done.stderr).strip().splitlines()
    assert (done.returncode, message in line) == (pytest.ExitCode.USAGE_ERROR, True)


@pytest.mark.parametrize("algorithm", ["PPO", "DQN"])
def test_an_agent_builds_trains_acts_saves_and_restores(warm_lab, algorithm):
    operation = f"{ROOT / 'tests/planted/round_trip.py'}:round_trip"
    found = warm_lab.run(Job(operation, {"recipe": recipe(warm_lab.target, algorithm)}))
    assert found["saved"]["legal"]
    assert found["saved"] == found["restored"] != found["fresh"]
