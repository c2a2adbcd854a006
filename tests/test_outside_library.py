"""A library that is installed beside rlconform gets its cases and its expectations."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rlconform.results.file import read_results

ROOT = Path(__file__).parent.parent
RESTORES = [f"restore-{part}" for part in ("weights", "coefficients", "counters", "next_update")]
VALUES = [f"values-{question}" for question in ("discounting", "termination", "time_limit")]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    source = shutil.copytree(ROOT / "examples/own_library", folder / "source")
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
    offline = ["--no-index", "--no-build-isolation"]  # torch has brought setuptools
    subprocess.run([*install, *offline, "--target", folder / "site", source], check=True)
    return folder / "site"


@pytest.fixture
def site(installed, tmp_path):
    return shutil.copytree(installed, tmp_path / "site")


def check(site, *words):
    """`rlconform check`, with the library on the path of the driver and of the target."""
    variables = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
    return subprocess.run(
        [sys.executable, "-m", "rlconform", "check", "-n0", "--rl-results=out.json", *words],
        cwd=site.parent,
        env=variables | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
    )


def edit(site, name, old, new):
    (file,) = site.glob(f"*/{name}")
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def verdicts(site):
    return {
        case.name: case.verdict for case in read_results(site.parent / "out.json").cases.values()
    }


def test_it_gets_the_cases_that_its_methods_allow_and_its_expectations(site):
    done = check(site, "-k", "Tiny_ and not cuda and not simulated")
    assert done.returncode == 0, done.stdout
    wanted = {}
    for name in ("Tiny_Q", "Tiny_OldQ"):
        wanted |= {f"test_{seed}_seed[{name}-cpu]": "pass" for seed in ("same", "other")}
        wanted |= {f"test_learns_values[{name}-{row}]": "pass" for row in VALUES}
        wanted |= {f"test_learns_best_action[{name}]": "pass"}
        wanted |= {f"test_restore_keeps[{name}-{row}]": "not-run" for row in RESTORES}
    wanted["test_learns_values[Tiny_OldQ-values-time_limit]"] = "known-fault"
    # Only torch's parameters count as weights, so its array is compared with the coefficients.
    wanted["test_restore_keeps[Tiny_Q-restore-coefficients]"] = "pass"
    assert verdicts(site) == wanted
    assert re.search(r"not run +4 x OldLinearQ has no methods save\(\) and restore", done.stdout)


@pytest.mark.slow
def test_its_expectations_cover_only_its_own_cases(site):
    """Here they demand a fault of every case, and claim RLlib's empty prefix."""
    edit(site, "expectations.toml", "test_learns_values[Tiny_OldQ-values-time_limit]", "*")
    edit(site, "expectations.toml", "format = 2", 'format = 2\nprefix = ""')
    chosen = "same_seed[Tiny_Q-cpu] or same_seed[SB3_A2C-cpu] or repeats[A2C-point-cpu]"
    check(site, "suites/reproducibility", "-k", chosen)
    assert verdicts(site) == {
        "test_same_seed[Tiny_Q-cpu]": "fail",
        "test_same_seed[SB3_A2C-cpu]": "pass",
        "test_trainer_repeats[A2C-point-cpu]": "pass",
    }


def test_rllibs_expectations_leave_its_cases_alone(site):
    (file := site.parent / "rllib.toml").write_text(
        'format = 2\nprefix = ""\n[[fault]]\nid = "all"\ncases = ["*"]\nreason = "All."\n'
        'versions = { python = ">=3" }\ncode = "differs"'
    )
    done = check(site, f"--rl-expectations={file}", "suites/learning", "-k", "action[Tiny_Q]")
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("entry_points.txt", "conformance", "gone", "ModuleNotFoundError"),
        ("entry_points.txt", ":Tiny", "", "should name a subclass"),
        ("conformance.py", "class Tiny", "klass Tiny", "SyntaxError"),
        ("conformance.py", "    RECIPES", "    RECIPE", "has no attribute 'RECIPES'"),
        ("conformance.py", "PACKAGE,", "PAKAGE,", "should set PACKAGE"),
        ("conformance.py", '"tiny",', '"sb3",', "which Stable-Baselines3 has too"),
        ("conformance.py", '"recipes.toml"', '"gone.toml"', "No such file"),
        ("conformance.py", '"expectations.toml"', '"gone.toml"', "No such file"),
        ("recipes.toml", "Tiny_OldQ", "PPO", "begins Tiny_"),
        ("recipes.toml", "agent =", "agnet =", "did you mean 'agent'"),
        ("recipes.toml", "tiny_rl.agents:LinearQ", "gone.py:LinearQ", "gone.py: no such file"),
    ],
)
def test_a_broken_library_gets_one_line(site, name, old, new, message):
    edit(site, name, old, new)
    done = check(site, "suites/reproducibility/test_libtorch.py", "-qq")
    (line,) = done.stderr.strip().splitlines()
    assert (done.returncode, message in line) == (pytest.ExitCode.USAGE_ERROR, True), line


def test_mypy_rejects_a_library_that_lacks_a_method(tmp_path):
    (file := tmp_path / "mine.py").write_text(
        "from rlconform.api import Library\n\nclass Mine(Library): ...\n\nMine()\n"
    )
    done = subprocess.run([sys.executable, "-m", "mypy", file], cwd=ROOT, capture_output=True)
    assert re.search(rb'abstract attributes.*"algorithms".*"data_file"', done.stdout), done.stdout
