"""A team's Stable-Baselines3 setups, through the project's cases."""

import pytest

from rlconform.core import paths
from rlconform.results.file import read_results

FAULTS = {
    "test_training_repeats[noisy]": "differs:gradients:1",
    "test_training_logs[unmonitored]": "not-reported",
    "test_training_model[camera]": "flattened",
    "test_training_model[detached]": "no-gradient:actor",
    "test_training_model[warmer]": "disagrees:exploration:training",
    "test_training_restore_keeps[forgetful-coefficients]": "lost:coefficients",
    "test_training_restore_keeps[forgetful-next_update]": "update-differs:confirmed",
    "test_training_restore_keeps[normalized-coefficients]": "lost:coefficients",
}
PROJECT = """
[tool.rlconform.environments]
pole = "CartPole-v1"

[tool.rlconform.algorithms.SB3_A2C.config]
n_envs = 2
normalize = true
save_vecnormalize = true
net_arch = [16]
activation_fn = "torch.nn:ReLU"

[tool.rlconform.algorithms.sound]
source = "sb3_team.py:sound"
"""


@pytest.fixture(scope="module")
def cases(team, run_pytest):
    faulty = {name.partition("[")[2].strip("]").partition("-")[0] for name in FAULTS}
    more = "".join(f'[tool.rlconform.algorithms.{n}]\nsource = "sb3_team.py:{n}"\n' for n in faulty)
    (team / "pyproject.toml").write_text(PROJECT + more)
    # Each of the sound setup's builds starts two interpreters, so it gets few cases.
    sound = ["training_model[sound]", "observations_in_space[sound]"]
    chosen = " or ".join(["SB3_A2C", *sound, *FAULTS])
    words = [f"--rl-project={team}", f"--rl-results={team}/out.json", "--rl-diagnose=none"]
    run_pytest("suites", *words, "--benchmark-disable", "-k", chosen)
    return {case.name: case for case in read_results(team / "out.json").cases.values()}


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_named(cases, name):
    assert (cases[name].verdict, cases[name].code) == ("fail", FAULTS[name])
    assert cases[name].fix


def test_sound_setups_pass_in_every_suite(cases):
    sound = [case for name, case in cases.items() if name not in FAULTS and "-cuda]" not in name]
    assert [case.message for case in sound if case.verdict != "pass"] == []
    suites = {file.parent.name for file in paths.SUITES.glob("*/test_project.py")}
    assert {case.suite for case in sound} == suites
    assert "n_steps 2048 -> 32" in cases["test_training_model[sound]"].details["settings changed"]


def test_the_teams_logs_stay_as_they_were(cases, team):
    assert cases["test_training_model[sound]"].verdict == "pass"
    logs = {file.name: file.read_text() for file in (team / "logs").iterdir()}
    assert logs == dict.fromkeys(("progress.csv", "0.monitor.csv"), "a week of training")
