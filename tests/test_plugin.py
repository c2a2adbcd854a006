"""The suites as a user runs them: options, expectations, the table and the result file."""

import json
import re
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from rlconform.core import paths
from rlconform.core.verdict import Decided
from rlconform.libraries.interface import recipe
from rlconform.results.file import read_results

MODELS = "suites/models/test_model_selection.py::test_default_model"
POINT = "suites/reproducibility/test_torch.py::test_trainer_repeats[A2C-point"
ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def empty_python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    venv.create(folder)
    return folder


def test_known_faults_reach_the_table_and_the_file_under_xdist(run_pytest, tmp_path):
    cases = [f"{MODELS}[PPO-{space}]" for space in ("channels_first", "discrete", "image_84_uint8")]
    (tmp_path / "cell.json").write_text("an older file")
    done = run_pytest(
        "-n", "1", *cases, "--rl-results", tmp_path / "cell.json", "--rl-python", sys.prefix
    )
    assert done.returncode == 0, done.stdout
    assert re.search(r"^known fault +1 x A channels-first image", done.stdout, re.M)
    results = read_results(tmp_path / "cell.json")
    assert (results.cell, results.complete, results.unfiltered) == ("cell", True, False)
    assert results.versions["ray"] in done.stdout
    misread, refused, crashed = (results.cases[case.removeprefix("suites/")] for case in cases)
    assert (misread.verdict, misread.found) == ("known-fault", "fail")
    assert misread.facts[0]["leaves"][0]["entry"]["width"] == 84
    assert list(misread.faults) == [misread.expectation]
    assert refused.verdict == "unsupported"
    assert (crashed.verdict, crashed.found) == ("known-fault", "crash")


def test_deleting_an_expectation_turns_the_run_red(run_pytest, tmp_path):
    entries = re.split(r"(?m)^(?=\[\[)", (paths.SUITES / "expectations.toml").read_text())
    kept = [entry for entry in entries if 'id = "channels-first-misread"' not in entry]
    assert len(kept) == len(entries) - 1
    (tmp_path / "less.toml").write_text("".join(kept))
    done = run_pytest(f"{MODELS}[PPO-channels_first]", f"--rl-expectations={tmp_path}/less.toml")
    assert done.returncode == 1
    assert "is read as 84 channels along axis 2, but should be read as 3" in done.stdout
    assert f"run again         pytest '{MODELS}[PPO-channels_first]'" in done.stdout
    assert "Traceback" not in done.stdout


def test_cuda_can_be_required(run_pytest):
    done = run_pytest(f"{POINT}-cuda]", "--require", "cuda", CUDA_VISIBLE_DEVICES="")
    assert done.returncode == 1
    assert "--require cuda says it should: torch sees no CUDA device" in done.stdout


def test_a_run_in_which_nothing_ran_fails_and_says_what_to_install(run_pytest, empty_python):
    done = run_pytest(f"--rl-python={empty_python}")
    assert done.returncode == 1
    assert "No case ran" in done.stdout
    assert "-m pip install 'ray[rllib]'" in done.stdout
    assert "-m pip install torch" in done.stdout


@pytest.mark.parametrize(("selection", "stale"), [([], True), (["-k", "seed"], False)])
def test_an_entry_that_matches_no_case_fails_a_whole_run(
    run_pytest, empty_python, tmp_path, selection, stale
):
    (tmp_path / "stale.toml").write_text("""[[fault]]
id = "old"
cases = ["test_gone[*]"]
versions = { python = ">=3" }
reason = "It was so."
match = "so"
""")
    options = [f"--rl-python={empty_python}", f"--rl-expectations={tmp_path}/stale.toml"]
    assert ("'old' matches no case" in run_pytest(*options, *selection).stdout) is stale


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--rl-python=/no/such/python", "no such file or command"),
        ("--rl-python=/bin/true", "not a working Python"),
        ("--rl-python=docs", "holds no bin/python"),
        ("--rl-expectations=Makefile", "not valid TOML"),
        ("--rl-results=docs", "should be a file"),
    ],
)
def test_a_bad_option_gets_one_line(run_pytest, option, message):
    done = run_pytest(option)
    (line,) = (done.stdout + done.stderr).strip().splitlines()
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert message in line


def test_an_algorithm_with_no_recipe_is_not_covered(target):
    with pytest.raises(Decided, match="Brandnew is not covered") as raised:
        recipe(target, "Brandnew")
    assert raised.value.judgement.verdict == "fail"


def test_torch_cases_need_only_torch_numpy_and_pytest(run_pytest, tmp_path):
    for name in (
        "ray",
        "gymnasium",
        "tensorboardX",
        "google_crc32c",
        "google",
        "msgspec",
        "psutil",
        "rich",
        "jinja2",
        "hypothesis",
    ):
        (tmp_path / f"{name}.py").write_text(f"raise ModuleNotFoundError(name={name!r})")
    plugins = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": str(tmp_path)}
    chosen = ["-k", "test_trainer_repeats and DDPG-pixels", "--require", "torch"]
    done = run_pytest("-p", "xdist.plugin", *chosen, **plugins)
    assert done.returncode == 0, done.stdout
    assert re.search(r"\b[12] passed", done.stdout)


def test_check_ignores_the_settings_of_the_folder_it_runs_in(tmp_path):
    (tmp_path / "conftest.py").write_text("raise SystemExit('loaded')")
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --no-such-option")
    command = [sys.executable, "-m", "rlconform", "check", "--rl-results", "out.json"]
    done = subprocess.run(
        [*command, "-k", "repeats and A2C-point-cpu"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0, done.stdout
    (case,) = json.loads((tmp_path / "out.json").read_text())["cases"]
    assert case["command"] == f"rlconform check '{POINT}-cpu]'"


def test_an_unrelated_run_loads_nothing_of_ours(run_pytest, tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import sys\ndef test_it(): assert 'rlconform' not in sys.modules"
    )
    done = run_pytest("-q", cwd=tmp_path)
    assert done.returncode == 0
    assert "rlconform" not in done.stdout


OUTSIDE_CASES = """
import pytest

@pytest.fixture
def absent():
    pytest.importorskip("no_such_module")

def test_skips(lab):
    pytest.skip("not today")

@pytest.mark.skip(reason="marked")
def test_is_marked(lab): ...

def test_lacks_a_module(absent, lab): ...

def test_asserts(lab):
    assert 1 + 1 == 3, "sums"

def test_fails(lab):
    pytest.fail("by hand")

def test_raises(lab):
    raise KeyError("ours")
"""


@pytest.mark.parametrize("workers", ["0", "1"])
def test_skips_and_assertions_reach_the_result_file(run_pytest, tmp_path, workers):
    (tmp_path / "test_own.py").write_text(OUTSIDE_CASES)
    run_pytest("-p", "rlconform.plugin", "-n", workers, "--rl-results=out.json", cwd=tmp_path)
    cases = {c.name: c for c in read_results(tmp_path / "out.json").cases.values()}
    for name, verdict, text in [
        ("test_skips", "not-run", "not today"),
        ("test_is_marked", "not-run", "marked"),
        ("test_lacks_a_module", "not-run", "no_such_module"),
        ("test_asserts", "fail", "sums"),
        ("test_fails", "fail", "by hand"),
        ("test_raises", "crash", "KeyError"),
    ]:
        assert (cases[name].verdict, text in cases[name].message) == (verdict, True), name
    assert cases["test_asserts"].details["raised at"].endswith("test_own.py:17")
