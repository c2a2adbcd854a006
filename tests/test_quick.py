"""`-m quick` follows the expectations, and the sweep can be stopped and resumed."""

import os
import re
import runpy
import subprocess
import sys

import pytest
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from rlconform.core import paths
from rlconform.core.verdict import Verdict
from rlconform.plugin.quick import Candidate, choose
from rlconform.results.expectations import applicable, load_expectations
from rlconform.results.file import CaseResult, Results, read_results

SWEEP = paths.DATA / "tools/sweep.py"
NEW = """
[[fault]]
id = "new"
cases = ["test_default_model[DQN-multi_binary]"]
versions = { ray = "==0.1" }
reason = "It was so."
code = "flattened"
"""


@pytest.mark.parametrize("nightly", [[], ["--rl-nightly"]])
def test_quick_has_each_fault_and_each_algorithm(run_pytest, target, tmp_path, nightly):
    (file := tmp_path / "more.toml").write_text(
        (paths.SUITES / "expectations.toml").read_text() + NEW
    )
    printed = run_pytest("--co", "-q", "-m", "quick", *nightly, f"--rl-expectations={file}").stdout
    quick = re.findall(r"(?m)^suites/(.*::.*)$", printed)
    assert 50 < len(quick) < 300
    assert not [case for case in quick if "cuda" in case or "simulated" in case]
    assert any(case.endswith("[DQN-multi_binary]") for case in quick) == bool(nightly)
    listed = [entry for entry in load_expectations(file) if entry.verdict != "not-run"]
    entries = applicable(listed, target.versions, strict=True)
    shown = {entry.title for entry in entries if any(map(entry.covers, quick))}
    assert {entry.title for entry in entries} - shown == set()
    passing = [case for case in quick if not any(entry.covers(case) for entry in entries)]
    assert any(case.endswith("test_default_model[PPO-vector]") for case in passing)
    for name in ("PPO", "DQN", "SAC", "SB3_PPO", "SB3_TD3"):
        suites = {case.partition("/")[0] for case in passing if re.search(rf"\[{name}[-\]]", case)}
        assert suites
        if nightly or name.endswith("PPO"):
            assert suites >= {"reproducibility", "events", "models", "learning", "checkpoints"}
            assert suites >= {"updates", "experience"}


def test_an_untested_version_gets_the_faults_of_every_version(run_pytest, tmp_path):
    (file := tmp_path / "more.toml").write_text('tested_ray = ["0.1", "0.2"]' + NEW)
    printed = run_pytest("--co", "-q", "-m", "quick", f"--rl-expectations={file}").stdout
    assert "test_default_model[DQN-multi_binary]" in printed


OF_A_NEIGHBOUR = """
tested_ray = ["1.0", "3.0"]

[[fault]]
id = "borrowed"
cases = ["test_it[*]"]
versions = { ray = "==1.0" }
reason = "It was so."
code = "flattened"

[[fault]]
id = "listed"
cases = ["test_it[SPOILT]"]
versions = { ray = "==2.0" }
reason = "It is so."
code = "raised"
"""


@pytest.mark.parametrize(
    ("names", "ray", "wanted"),
    [
        ("ABSENT SPOILT NIGHTLY PLAIN", "2.0", {"PLAIN", "SPOILT"}),
        ("ABSENT SPOILT NIGHTLY", "2.0", {"NIGHTLY", "SPOILT"}),
        ("ABSENT SPOILT", "2.0", {"SPOILT"}),
        ("NIGHTLY", "1.0", {"NIGHTLY"}),
        ("NIGHTLY", "3.0", set()),
    ],
)
def test_a_fault_gets_the_case_that_can_settle_it(tmp_path, names, ray, wanted):
    (file := tmp_path / "expectations.toml").write_text(OF_A_NEIGHBOUR)
    known = load_expectations(file)
    candidates = [
        Candidate(
            f"suite/f.py::test_it[{name}]",
            ("suite", name, False),
            runs=name != "ABSENT",
            is_nightly=name == "NIGHTLY",
        )
        for name in names.split()
    ]
    chosen = choose(candidates, known, applicable(known, {"ray": ray}))
    assert chosen == {f"suite/f.py::test_it[{name}]" for name in wanted}


def test_a_listed_fault_gets_no_second_case_from_a_neighbour(tmp_path):
    (file := tmp_path / "expectations.toml").write_text(OF_A_NEIGHBOUR.replace("It was", "It is"))
    known = load_expectations(file)
    ids = [f"suite/f.py::test_it[{name}]" for name in ("PLAIN", "SPOILT")]
    candidates = [Candidate(name, ("suite", name, False)) for name in ids]
    assert choose(candidates, known, applicable(known, {"ray": "2.0"})) == {ids[1]}


SEEN_TWICE = """
[[fault]]
id = "twice"
reason = "It is so."

[[fault.seen]]
cases = ["test_learnt[A]"]
versions = { ray = "==2.0" }
code = "wrong"

[[fault.seen]]
cases = ["test_exact[A]"]
versions = { ray = "==2.0" }
code = "wrong"
"""


@pytest.mark.parametrize("ray", ["2.0", "3.0"])
def test_a_fault_that_is_seen_twice_gets_its_quicker_case(tmp_path, ray):
    (file := tmp_path / "expectations.toml").write_text(SEEN_TWICE)
    known = load_expectations(file)
    ids = ["learning/f.py::test_learnt[A]", "updates/f.py::test_exact[A]"]
    candidates = [Candidate(name, ("", "A", False)) for name in ids]
    holding = applicable(known, {"ray": ray})
    assert choose(candidates, known, holding, each_sighting=False) == {ids[1]}
    assert choose(candidates, known, holding, each_sighting=True) == set(ids)


def test_the_last_patch_of_each_wanted_minor():
    every = [Version(v) for v in ["2.9.3", "2.10.0", "2.11.0", "2.40.0", "2.42.0", "2.42.1"]]
    found = runpy.run_path(str(SWEEP))["last_patches"](
        every, [*map(SpecifierSet, ["==2.10.*", ">=2.40"])]
    )
    assert list(map(str, found)) == ["2.10.0", "2.40.0", "2.42.1"]


@pytest.mark.parametrize(("verdict", "status"), [(Verdict.PASS, 0), (Verdict.CRASH, 1)])
def test_a_sweep_does_not_repeat_a_finished_release_or_forget_its_verdict(
    tmp_path, verdict, status
):
    (tmp_path / "ray-releases.txt").write_text("2.40.0\n2.41.0\n")
    case = CaseResult("models/test_it.py::test_it", verdict, verdict, "Any words.")
    results = Results("ray-2.41.0", {}, "", "", complete=True, cases={case.id: case})
    results.write(tmp_path / "ray-2.41.0.json")
    # With no Python named, building a target would be an error.
    done = subprocess.run(
        [sys.executable, SWEEP, "--results", tmp_path, "--part", "2/2"],
        env=os.environ | {"RL_RELEASES": ">=2.40"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout.split()[0], done.stderr) == (status, "2.41.0", "")


@pytest.mark.parametrize("nightly", [[], ["--rl-nightly"]])
def test_a_nightly_row_waits_in_any_test_that_takes_it(run_pytest, tmp_path, nightly):
    (tmp_path / "test_rows.py").write_text("def test_row(probes, seed_default): assert 0, 'it ran'")
    run_pytest("-p", "rlconform.plugin", "--rl-results=out.json", *nightly, cwd=tmp_path)
    cases = read_results(tmp_path / "out.json").cases.values()
    ran = {case.name: "it ran" in case.message for case in cases}
    assert ran["test_row[BC-concurrency]"]
    assert ran["test_row[CQL-concurrency]"] == bool(nightly)
