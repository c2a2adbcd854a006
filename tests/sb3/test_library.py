"""Stable-Baselines3 under the suites' own cases."""

import re
import sysconfig
import venv
from dataclasses import replace
from pathlib import Path

import pytest

from rlconform.core import paths
from rlconform.core.tables import merged
from rlconform.core.verdict import Decided, Judgement, Verdict
from rlconform.libraries.interface import all_rows, recipe
from rlconform.questions import jobs
from rlconform.questions.learning.jobs import LearningJudge
from rlconform.results.expectations import applicable, confined, load_expectations, settle
from rlconform.results.file import read_results

OURS, RLLIBS = (load_expectations(paths.SUITES / f"expectations{end}.toml") for end in ("-sb3", ""))


def test_a_new_algorithm_of_the_library_is_not_covered(target):
    grown = target.with_registry("sb3", {"adapter": "sb3", "algorithms": ["SB3_New"]})
    assert "SB3_New" in all_rows(grown)["any_algorithm"]
    with pytest.raises(Decided, match="SB3_New is not covered"):
        recipe(grown, "SB3_New")


def test_a_teams_own_cases_still_get_rllibs_algorithms_alone(target):
    assert "PPO" in (names := all_rows(target)["algorithm"])
    assert [name for name in names if name.startswith("SB3")] == []


@pytest.mark.slow
def test_a_target_without_ray_says_so_once(run_pytest, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    for package in Path(sysconfig.get_path("purelib")).iterdir():
        if not re.fullmatch(r"ray(-.*)?", package.name):
            (site / package.name).symlink_to(package)
    words = [f"--rl-python={tmp_path}/env", "-m", "not control"]
    listed = re.findall(r"::(test_.*)", run_pytest(*words, "--co", "-q").stdout)
    others = [name for name in listed if not re.search(r"\[(SB3|Gymnasium)", name)]
    assert others == ["test_library_is_installed[RLlib]"]
    assert len(listed) > 500
    words += [f"--rl-results={tmp_path}/out.json", "-k", "installed or same_seed[SB3_PPO-cpu]"]
    done = run_pytest(*words, "--require", "ray")
    assert done.returncode == 1
    assert {c.verdict for c in read_results(tmp_path / "out.json").cases.values()} == {
        "pass",
        "fail",
    }


@pytest.mark.parametrize("algorithm", ["SB3_PPO", "SB3_DQN", "SB3_SAC", "SB3_TD3"])
def test_a_wrong_discount_is_found_in_each_family(warm_lab, algorithm):
    study = all_rows(warm_lab.target)["value_row"][f"{algorithm}-values-discounting"]
    planted = replace(study, changes=merged(study.changes, {"config": {"gamma": 0.0}}))
    assert LearningJudge(warm_lab).values(planted).evidence == "no value is carried back"


@pytest.mark.parametrize("kind", jobs.benchmark_spaces())
def test_both_libraries_are_timed_on_the_same_network(warm_lab, kind):
    passes = all_rows(warm_lab.target)["forward_pass"]

    def layers(name):
        job = passes[name].job(warm_lab.target, 1, "cpu").but(seconds=0)
        return warm_lab.run(job)["layers"]

    assert layers(f"SB3_PPO-{kind}-inference") == layers(f"{kind}-inference") != []


def test_each_librarys_expectations_leave_the_others_cases_alone():
    def covering(entries, algorithm):
        cases = (f"test_default_model[{algorithm}-image_50]", f"test_other_seed[{algorithm}-cpu]")
        return [entry.id for entry in entries if any(map(entry.covers, cases))]

    rllibs = confined(RLLIBS, ["", "SB3_"])
    assert covering(rllibs, "PPO") and covering(rllibs, "APEX_DDPG")
    assert covering(rllibs, "SB3_PPO") == covering(rllibs, "SB3") == []
    assert covering([replace(entry, cases=("*",)) for entry in OURS], "PPO") == []


@pytest.mark.parametrize(("version", "passing"), [("2.9.2", "fail"), ("2.4.1", "pass")])
def test_an_untested_version_borrows_from_its_neighbours(version, passing):
    entries = applicable(OURS, {"stable-baselines3": version, "ray": "2.61.0"})
    case = "test_default_model[SB3_PPO-dict_image_vector]"
    flattened = Judgement(Verdict.FAIL, "", code="flattened")
    assert settle(case, flattened, entries)[0].verdict == "known-fault"
    assert settle(case, Judgement(Verdict.PASS, ""), entries)[0].verdict == passing


def test_each_fault_has_a_fix_and_a_row_and_the_tested_versions_are_the_cells():
    page, cells = ((paths.DATA / name).read_text() for name in ("docs/faults.md", "tox.ini"))
    faults = [entry for entry in OURS if entry.verdict == "known-fault"]
    assert [entry.id for entry in faults if not (entry.fix and entry.title in page)] == []
    assert set(re.findall(r"stable-baselines3==(\S+)", cells)) == set(map(str, OURS[0].tested))
