"""`rlconform faults`, the classes of our faults, and the tools that list and run them."""

import importlib
import re
import shlex
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from rlconform.core import paths
from rlconform.results.expectations import CLASSES
from rlconform.results.known_faults import counted, current_faults, every_fault
from rlconform.results.report.catalogue import load_catalogue

ENTRIES = load_catalogue().faults
FAULTS = {fault.first.id: fault for fault in every_fault(ENTRIES)}


@pytest.fixture
def ask(cli):
    def run(words):
        status, answer, errors = cli("faults", "--json", *words.split())
        assert status == 0, errors
        return answer | {"by_id": {fault["id"]: fault for fault in answer["faults"]}}

    return run


@pytest.fixture
def tool(monkeypatch):
    monkeypatch.syspath_prepend(paths.DATA / "tools")
    return importlib.import_module


def test_every_fault_has_a_class_and_each_current_one_a_source():
    assert [entry.id for entry in ENTRIES if entry.fault_class not in CLASSES] == []
    sources = {fault.first.id: fault.first.source for fault in current_faults(ENTRIES)}
    assert {"replay-unseeded", "sb3-number-types", "tune-needs-pillow"} <= sources.keys()
    assert [name for name, source in sources.items() if not source.startswith("https://")] == []


def test_every_remedy_that_a_fix_names_is_there():
    named = {name for entry in ENTRIES for name in re.findall(r"remedies\.(\w+)", entry.fix)}
    assert "replay_seed" in named
    assert named - {file.stem for file in (paths.PACKAGE / "remedies").glob("*.py")} == set()


def test_it_answers_for_what_is_installed(ask):
    answer = ask("")
    libraries = ("ray", "gymnasium", "stable-baselines3")
    assert answer["versions"] == {name: version(name) for name in libraries}
    assert "tune-needs-pillow" not in answer["by_id"]
    assert "sb3-lstm-multi-discrete-crash" in answer["by_id"]
    assert "sb3-lstm-multi-discrete-crash" not in ask("torch==2.5.0")["by_id"]
    for fault in answer["faults"]:
        assert all(fault[key] for key in ("title", "class", "versions", "fix"))
        assert Path(fault["script"]).is_file()


def test_it_imports_no_library():
    code = """
import sys
from rlconform.cli import main
main(["faults", "--algo", "PPO"])
heavy = {"torch", "ray", "gymnasium", "stable_baselines3", "numpy", "pytest"}
print(sorted(heavy & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("\n[]\n")


def test_the_worst_come_first(ask):
    faults = ask("ray==2.61.0")["faults"]
    order = [(CLASSES.index(fault["class"]), fault["effect"] == "crash") for fault in faults]
    assert order == sorted(order)
    ids = [fault["id"] for fault in faults]
    some = ["vtrace-loses-bootstrap", "temperature-lost", "replay-unseeded", "returns-not-smoothed"]
    assert sorted(some, key=ids.index) == some


@pytest.mark.parametrize(
    ("words", "has", "lacks"),
    [
        ("--algo PPO ray==2.61.0", "kl-coefficient-lost", "replay-unseeded"),
        ("--algo PPO ray==2.61.0", "train-writes-no-events", "uniform-n-step-loses-end"),
        ("--algo SAC ray==2.61.0", "filter-crashes-on-dict", "offline-blocks-race"),
        ("--algo TD3 ray==2.6.3", "ddpg-flattens-images", "channels-first-crash"),
        ("--algo PPO", "gymnasium-reset-step-counted", "sb3-number-types"),
        ("--algo SB3_SAC", "sb3-number-types", "temperature-lost"),
        ("--algo SAC stable-baselines3==2.9.2", "sb3-sac-interval-ignored", "replay-unseeded"),
        ("ray[rllib]==2.55.1", "ppo-loses-bootstrap", "gymnasium-reset-step-counted"),
        ("ray==2.56.0", "vtrace-loses-bootstrap", "ppo-loses-bootstrap"),
        ("Ray==2.61.0 pillow==11.0", "replay-unseeded", "tune-needs-pillow"),
    ],
)
def test_it_lists_only_what_touches_the_question(ask, words, has, lacks):
    assert ask(words)["by_id"].keys() & {has, lacks} == {has}


def test_the_effect_is_that_in_the_algorithm_asked_about(ask):
    name, effects = "sb3-action-start-ignored", {"SB3_PPO": "silent", "SB3_DQN": "crash"}
    assert {algo: ask(f"--algo {algo}")["by_id"][name]["effect"] for algo in effects} == effects


def test_a_fault_that_needs_a_package_which_is_not_named_says_so(ask):
    faults = ask("ray==2.61.0")["by_id"]
    assert {name: fault["only"] for name, fault in faults.items() if fault["only"]} == {
        "tune-needs-pillow": "without pillow",
        "tune-crashes-with-old-tensorboardx": "with tensorboardx==1.9",
    }


def test_it_says_which_upgrade_ends_a_fault_and_what_that_brings(ask, cli):
    answer = ask("--algo PPO ray==2.49.2")
    upgrade = next(u for u in answer["upgrades"] if "ppo-loses-bootstrap" in u["ends"])
    assert (upgrade["package"], upgrade["version"]) == ("ray", "2.56.0")
    assert "train-writes-no-events" in upgrade["brings"]
    assert answer["by_id"]["kl-coefficient-lost"]["gone_in"] is None
    assert "ray 2.56.0 ends ppo-loses-bootstrap" in cli("faults", "--algo=PPO", "ray==2.49.2")[1]


def test_a_tested_version_without_torch_does_not_end_a_fault_of_torch(ask):
    assert ask("ray==1.5.2")["by_id"]["dreamer-does-not-build"]["gone_in"] == "2.61.0"


def test_an_untested_version_is_named_and_its_faults_are_presumed(ask, cli):
    tested, newer = ask("ray==2.61.0"), ask("ray==2.70.0")
    assert (tested["warnings"], {fault["presumed"] for fault in tested["faults"]}) == ([], {False})
    assert newer["by_id"].keys() == tested["by_id"].keys()
    assert {fault["presumed"] for fault in newer["faults"]} == {True}
    assert "ray 2.70.0 is not a tested version" in cli("faults", "ray==2.70.0")[1]


@pytest.mark.parametrize(
    ("pin", "yours"),
    [
        ("ray==2.49.2", "ray 2.49.2 has it"),
        ("ray==2.6.3", "ray 2.6.3 is not known to have it"),
        ("gymnasium==1.4.0", "ray is not named"),
    ],
)
def test_one_fault_is_opened(cli, pin, yours):
    status, text, _ = cli("faults", "ppo-loses-bootstrap", pin)
    labels = re.findall(r"(?m)^  (\w+) ", text)
    assert labels == ["cause", "algorithms", "versions", "yours", "fix", "script", "confirm"]
    assert (status, yours in text, "2.40.0 to before 2.56.0" in text) == (0, True, True)


def test_a_former_id_opens_its_fault(ask):
    (fault,) = ask("sb3-action-start-ignored-dqn")["faults"]
    assert (fault["id"], fault["present"]) == ("sb3-action-start-ignored", True)


def test_the_confirming_command_shows_the_fault(ask, tmp_path):
    (fault,) = ask("gymnasium-statistics-miss-first-step")["faults"]
    command = [sys.executable, "-m", *shlex.split(fault["command"])]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert f"x {fault['title']}" in done.stdout


@pytest.mark.parametrize(
    ("words", "error"),
    [
        ("ray>=2.40", "should name one version"),
        ("ray==new", "'new' is not a version"),
        ("rya==2.40.0", "no known fault depends on 'rya'; did you mean 'ray'?"),
        ("ray==2.40.0 ray==2.6.3", "ray is named with two versions"),
        ("ray", "neither PACKAGE==VERSION nor a fault's id"),
        ("replay-unseded", "did you mean 'replay-unseeded'?"),
        ("--algo ppo", "unknown algorithm 'ppo'; did you mean 'PPO'?"),
        ("--algo SB3_PPO ray==2.61.0", "SB3_PPO belongs to stable-baselines3"),
        ("--rl-python nowhere", "no such file"),
    ],
)
def test_bad_input_is_named(cli, words, error):
    status, answer, errors = cli("faults", "--json", *words.split())
    assert (status, answer["verdict"], answer["faults"]) == (2, "no-evidence", [])
    assert error in errors


def test_the_page_and_the_readmes_counts_are_up_to_date(tool):
    assert tool("fault_page").page() == (paths.DATA / "docs/faults.md").read_text()
    readme, current = (paths.DATA / "README.md").read_text(), current_faults(ENTRIES)
    for package in {entry.package for entry in ENTRIES}:
        assert counted([fault for fault in current if fault.first.package == package]) in readme
    assert f"{len(FAULTS) - len(current)} more" in readme
    bugs = [fault.effect for fault in current if fault.first.fault_class == "bug"]
    assert f"{bugs.count('silent')} of the {len(bugs)} bugs" in readme


def test_each_current_script_names_a_cell_of_the_nightly_run(tool):
    cells = re.search(r"env_list =(.*?)labels", (paths.DATA / "tox.ini").read_text(), re.S)[1]
    named = set(map(tool("run_fault_scripts").cell_of, current_faults(ENTRIES)))
    assert named - set(re.split(r"[\s,]+", cells)) == set()


@pytest.mark.parametrize(
    ("name", "status", "output", "errors", "is_right"),
    [
        ("temperature-lost", 0, "saved 1", "", True),
        ("temperature-lost", 0, "", "", False),
        ("temperature-lost", 1, "saved 1", "ImportError", False),
        ("temperature-lost", None, "saved 1", "", False),
        ("tune-needs-pillow", 1, "", "No module named 'PIL'", True),
        ("tune-needs-pillow", 1, "", "No module named 'ray'", False),
        ("tune-needs-pillow", 0, "event files", "", False),
        ("n-step-hangs", None, "this never returns", "", True),
        ("n-step-hangs", None, "", "", False),
        ("n-step-hangs", 0, "this never returns", "", False),
    ],
)
def test_a_script_must_end_as_its_fault_does(tool, name, status, output, errors, is_right):
    problem = tool("run_fault_scripts").problem(FAULTS[name], status, output, errors)
    assert (not problem) == is_right


def test_the_tool_runs_a_script():
    words = ["gymnasium-newest", sys.executable, "gymnasium-partial-reset-clears-all"]
    command = [sys.executable, paths.DATA / "tools/run_fault_scripts.py", *words]
    assert "[0. 0.] and should be [0. 1.]" in subprocess.check_output(command, text=True)
