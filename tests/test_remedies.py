"""The importable remedies, and how a project's red case leads to them."""

import importlib.metadata
import json
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet

from rlconform.core import paths
from rlconform.remedies import apply_remedies
from rlconform.remedies.catalogue import NEWEST_TESTED, REMEDIES
from rlconform.results.expectations import load_expectations
from rlconform.results.file import read_results

PLANTED = Path(__file__).parent / "planted"
FAULTS = load_expectations(paths.SUITES / "expectations.toml")


@pytest.fixture(scope="module")
def used(run_contained):
    return json.loads(run_contained(PLANTED / "apply_remedies.py").splitlines()[-1])


@pytest.mark.parametrize("remedy", REMEDIES, ids=lambda remedy: remedy.function)
def test_a_remedy_is_for_just_the_versions_that_have_its_faults(remedy):
    for version in ["2.6.3", *(f"2.{minor}.0" for minor in range(40, 70))]:
        versions = {"ray": version, "torch": "2.13.0"}
        seen = {entry.id for entry in FAULTS if entry.holds_for(versions)}
        is_for = any(version in SpecifierSet(one) for one in remedy.versions)
        assert not is_for or seen & set(remedy.faults), version
    assert f"def {remedy.function}(" in (paths.REMEDIES / f"{remedy.module}.py").read_text()
    assert importlib.metadata.version("ray") == NEWEST_TESTED


def test_the_old_names_and_paths_import():
    code = "import remedies.model_api, rlconform_fixtures.remedies.model_api, model_api"
    setup = (
        "import sys, types; sys.path += [sys.argv[1], sys.argv[1] + '/remedies'];"
        "sys.modules['rlconform_fixtures'] = old = types.ModuleType('old');"
        "old.__path__ = [sys.argv[1]];"
    )
    subprocess.run([sys.executable, "-c", setup + code, paths.FIXTURES], check=True)


def test_it_refuses_what_is_no_config():
    with pytest.raises(TypeError, match="takes an AlgorithmConfig of RLlib, and not a str"):
        apply_remedies("PPO")


def test_each_version_gets_its_own(used):
    assert set(used["applied"]) - set(used["2.49.2"]) == {"send_restored_weights"}
    assert set(used["2.49.2"]) - set(used["applied"]) == {"act_in_eval_mode"}
    assert used["2.30.0"] == used["3.0.0"] == []
    assert any("Ray 3.0.0 gets none" in warning for warning in used["warnings"])


def test_a_wrong_order_is_an_error(used):
    assert used["callbacks"].startswith("Setting callbacks now would remove send_restored_weights")
    assert used["learner"].startswith("Setting learner_class now would remove keep_learner_state")
    assert "now needs train_episode_ends" in used["late"]
    assert (used["extended"], used["twice"]) == ("", True)


def test_a_checkpoint_restores_and_its_module_loads_without_rlconform(used):
    assert (used["iteration"], used["alone"]) == (2, 0)


def test_a_known_fault_gets_its_remedy_and_no_diagnosis(run_pytest, tmp_path):
    source = PLANTED / "rllib_learning.py"
    rows = "".join(f'{name} = "{source}:{name}"\n' for name in ("replaying", "remedied"))
    (tmp_path / "pyproject.toml").write_text(f"[tool.rlconform.algorithms]\n{rows}")
    words = [f"--rl-project={tmp_path}", f"--rl-results={tmp_path}/out.json"]
    done = run_pytest("suites", *words, "-k", "training_repeats")
    cases = {case.name: case for case in read_results(tmp_path / "out.json").cases.values()}
    red = cases["test_training_repeats[replaying]"]
    assert (red.verdict, cases["test_training_repeats[remedied]"].verdict) == ("fail", "pass")
    assert "seed_replay_buffer alone cures it" in red.cause in done.stdout
    assert red.details["known fault"].startswith("replay-unseeded")
    assert "from rlconform.remedies import seed_replay_buffer" in red.fix
    assert not {"diagnosis", "cause, confirmed"} & red.details.keys()
