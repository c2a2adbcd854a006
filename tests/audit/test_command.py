"""`rlconform audit`, `assert_sound` and a project's case, from end to end."""

import json
import runpy
import sys
import textwrap
from pathlib import Path

import pytest

from rlconform.api import InputError, check_sound
from rlconform.questions.audit import runs
from rlconform.questions.audit.outcome import KINDS

plant = runpy.run_path(str(Path(__file__).with_name("planting.py")))["plant"]
#: Each script that cannot be audited first changes the user's files.
_DAMAGE = """\
import os, pathlib, sys, time
pathlib.Path("best.pt").write_text("new")
pathlib.Path("new.log").write_text("new")
os.remove("notes.txt")
"""
_PLAY = """\
import argparse, gymnasium
parser = argparse.ArgumentParser()
parser.add_argument("--learning-starts", type=int, default=10**9)
args = parser.parse_args()
env = gymnasium.make("CartPole-v1")
for episode in range({episodes}):
    env.reset()
    for _ in range(5):
        env.step(0)
"""
_NEVER_CLEARED = ("    optimizer.zero_grad()\n", "")


@pytest.fixture(autouse=True)
def own_folders(bytecode, tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("source", "options", "said"),
    [
        ("1 / 0", [], "crashes at train.py:5: ZeroDivisionError: division by zero"),
        ("sys.exit('no GPU')", [], "exits with status 1: no GPU"),
        ("os.abort()", [], "SIGABRT"),
        ("time.sleep(1000)", [], "hangs: it neither steps nor prints for 2 s"),
        ("while True: print(1); time.sleep(0.1)", ["--timeout", 2], "is not done after 2 s"),
        ("", [], "trains nothing; no optimizer of torch or optax takes a step"),
        (_PLAY.format(episodes=4), ["--timeout", 60], "in 20 steps of the environment. Lower --le"),
    ],
    ids=["raises", "exits", "aborts", "hangs", "never ends", "trains nothing", "starts late"],
)
def test_what_cannot_be_audited_gets_one_line(cli, tmp_path, monkeypatch, source, options, said):
    if "hangs" in said:
        monkeypatch.setattr(runs, "SILENCE_SECONDS", 2)
    files = {"train.py": _DAMAGE + source, "best.pt": "old", "notes.txt": "old"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    before = contents(tmp_path)
    status, answer, errors = cli("audit", "--json", *options, "--", sys.executable, "train.py")
    assert (status, answer["verdict"], answer["findings"]) == (2, "no-evidence", [])
    assert said in answer["error"]
    assert errors.splitlines()[-1] == f"rlconform audit: {answer['error']}"
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([], "there is no command to run"),
        (["--allow", "no-grad", "--", "true"], "did you mean 'no-gradient'"),
        (["--steps", 0, "--", "true"], "--steps should be above zero"),
        (["--", "no-such-program"], "was not found"),
        (["--", "true"], "starts no Python process"),
        (["--own", "nothing", "--", sys.executable, "-c", ""], "never imports nothing"),
    ],
)
def test_bad_input_names_its_cause(cli, words, said):
    status, _, errors = cli("audit", *words)
    assert status == 2
    assert said in errors.splitlines()[-1]


def test_one_kind_is_not_taken_for_a_list():
    with pytest.raises(InputError, match="give `allow` as a list"):
        check_sound(["true"], allow="no-gradient")


def test_ray_is_sent_to_check_before_it_starts(cli):
    source = "import ray; ray.init()"
    status, _, errors = cli("audit", "--contain", "--", sys.executable, "-c", source)
    assert status == 2
    assert "use `rlconform check`" in errors


def test_a_fault_is_reported_with_its_line(cli, tmp_path):
    script = plant("dqn", tmp_path, _NEVER_CLEARED)
    before = contents(tmp_path)
    status, answer, _ = cli("audit", "--json", "--", sys.executable, script.name)
    assert (status, answer["verdict"]) == (1, "faulty")
    (finding,) = answer["findings"]
    assert (finding["kind"], finding["file"]) == ("gradient-accumulates", str(script))
    assert script.read_text().splitlines()[finding["line"] - 1].strip() == "optimizer.step()"
    assert "zero_grad()" in finding["fix"]
    assert {one["kind"] for one in answer["checked"] + answer["not_checked"]} == set(KINDS)
    assert contents(tmp_path) == before


@pytest.mark.slow
def test_assert_sound_fails_until_the_finding_is_allowed(assert_sound, tmp_path):
    command = [sys.executable, plant("reinforce", tmp_path, _NEVER_CLEARED)]
    with pytest.raises(pytest.fail.Exception, match=r"(?s)gradient-accumulates.*reinforce.py:\d+"):
        assert_sound(command)
    found = assert_sound(command, allow=["gradient-accumulates"])
    assert [one.kind for one in found.allowed] == ["gradient-accumulates"]
    assert "correct" not in found.message


@pytest.mark.slow
def test_each_command_of_a_project_is_a_case(run_pytest, tmp_path):
    plant("reinforce", tmp_path, _NEVER_CLEARED)
    table = """\
        [tool.rlconform.commands]
        faulty = "python reinforce.py"
        waived = { run = "python reinforce.py", allow = ["gradient-accumulates"] }
        other = "python -c pass"
    """
    (tmp_path / "pyproject.toml").write_text(textwrap.dedent(table))
    results = tmp_path.with_suffix(".json")
    run_pytest("-k", "is_sound", f"--rl-project={tmp_path}", f"--rl-results={results}")
    cases = json.loads(results.read_text())["cases"]
    assert {
        case["id"].partition("[")[2]: (case["verdict"], case.get("code")) for case in cases
    } == {
        "faulty]": ("fail", "gradient-accumulates"),
        "waived]": ("pass", None),
        "other]": ("not-run", "not-run"),
    }
