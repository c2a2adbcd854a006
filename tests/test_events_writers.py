"""`rlconform events` on folders that Tune, Stable-Baselines3 and a SummaryWriter have written."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

WRITERS = Path(__file__).with_name("log_writers")


@pytest.fixture
def trials(cli):
    def found(root):
        answer = cli("events", root, "--json")[1]
        return {str(Path(t["path"]).relative_to(root)): t for t in answer["trials"]}

    return found


def states(trials):
    return {name: trial["state"] for name, trial in trials.items()}


def faults(trial):
    return {(finding["kind"], finding["tag"]) for finding in trial["findings"]}


def test_stable_baselines3_and_a_plain_writer(tmp_path, trials):
    subprocess.run([sys.executable, WRITERS / "with_sb3.py", tmp_path], check=True)
    found = trials(tmp_path)
    assert states(found) == {
        **dict.fromkeys(["csv", "json", "both", "dqn"], "complete"),
        **dict.fromkeys(["default/PPO_1", "plain", "plain/hparams"], "intact"),
        **dict.fromkeys(["grouped", "grouped/loss/actor"], "intact"),
        **dict.fromkeys(["array", "stepless", "unused"], "incomplete"),
    }
    assert faults(found["array"]) == {("not-a-scalar", "train/loss")}
    assert faults(found["stepless"]) == {("one-step", "loss")}
    assert faults(found["unused"]) == {("no-scalars", None)}

    # The event file of another training does not pass for this one.
    for name in ("csv", "json"):
        (file,) = (tmp_path / name).glob("*tfevents*")
        shutil.copyfile(next((tmp_path / "dqn").glob("*tfevents*")), file)
        assert ("missing-tag", "eval/mean_reward") in faults(trials(tmp_path)[name])


@pytest.mark.slow
def test_tune(tmp_path, trials, run_contained):
    run_contained(WRITERS / "with_tune.py", tmp_path)
    found = trials(tmp_path)
    assert states(found) == {
        **dict.fromkeys(["mixed/finish", "retried/retry", "restored/restore"], "complete"),
        **dict.fromkeys(["mixed/setup", "mixed/crash", "mixed/types"], "incomplete"),
        "running/long": "complete",
    }
    for name, line in (("setup", "no such environment"), ("crash", "the simulator went away")):
        (finding,) = found[f"mixed/{name}"]["findings"]
        assert (finding["kind"], finding["message"].endswith(line)) == ("trial-died", True)
    assert faults(found["mixed/types"]) == {
        ("missing-tag", "ray/tune/half"),
        ("not-a-scalar", "ray/tune/boxed"),
        ("not-finite", "ray/tune/diverged"),
    }
    assert any(note.endswith("ray/tune/listed") for note in found["mixed/types"]["notes"])
    assert any("with different values" in note for note in found["restored/restore"]["notes"])
    while_running = json.loads((tmp_path / "running.json").read_text())
    assert [answer["trials"][0]["state"] for answer in while_running] == ["running"] * 4
