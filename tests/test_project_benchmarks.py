"""A project's forward path is timed against its bare layers, and gated."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from rlconform.results.file import read_results
from rlconform.target.pool import Job

SETUPS = Path(__file__).parent / "planted/forward_paths.py"
PROJECT = f"""
[tool.rlconform.environments]
pole = "CartPole-v1"

[tool.rlconform.algorithms]
sb3 = "{SETUPS}:sb3"
rllib = "{SETUPS}:rllib"
PPO.config.model.use_lstm = true
broken = {{ algorithm = "SB3_SAC" }}
"""


@pytest.fixture
def check(tmp_path):
    (tmp_path / "pyproject.toml").write_text(PROJECT)

    def run(results, *words, **variables):
        command = [sys.executable, "-m", "rlconform", "check", "suites/benchmarks/test_project.py"]
        command += [f"--rl-results={results}", *words]
        # pytest-benchmark measures nothing where it finds an xdist worker's variable.
        outer = {name: text for name, text in os.environ.items() if not name.startswith("PYTEST_")}
        subprocess.run(command, cwd=tmp_path, env=outer | variables, check=False)
        cases = read_results(tmp_path / results).cases.values()
        return {case.name.removeprefix("test_training_forward"): case for case in cases}

    return run


def test_the_bare_layers_are_those_that_ran(warm_probes):
    block = warm_probes.run(Job(f"{SETUPS}:recorded", {}))
    assert block["found"] == ["Linear", "SiLU", "Dropout", "LSTM", "MultiheadAttention"]
    assert block["identical"] and block["compared"] > 3 * 4 * 5


@pytest.mark.slow
def test_a_parallel_run_gives_a_rough_ratio_or_a_reason(check):
    cases = check("out.json", "-n", "1")
    for name, reference in {"sb3": "bare layers", "PPO-pole": "bare", "rllib": "fixed"}.items():
        for case in (cases[f"[{name}-1]"], cases[f"[{name}-32]"]):
            assert (case.verdict, "speed" in case.observed) == ("pass", False), case.message
            assert "takes about" in case.message and reference in case.message
    assert cases["[broken-pole-1]"].verdict == "not-run"
    assert "could not be timed" in cases["[broken-pole-1]"].message


@pytest.mark.slow
def test_a_planted_slowdown_fails_the_gate(check):
    chosen = ["-k", "sb3-1 or rllib-1"]
    assert all("speed" in case.observed for case in check("old.json", *chosen).values())
    cases = check("new.json", *chosen, "--rl-baseline=old.json", PLANTED_DELAY="0.001")
    assert [case.code for case in cases.values()] == ["slower", "slower"]
