"""An entry for one thing that a case finds wrong explains no other."""

import pytest

from rlconform.questions.environments.checks import check_observations
from rlconform.questions.models.checks import check_model
from rlconform.questions.reproducibility.causes import Cause
from rlconform.questions.reproducibility.command import check_command_repeats
from rlconform.questions.reproducibility.outcome import Reproduction
from rlconform.results.expectations import load_expectations, settle

DENSE = {"kind": "dense", "channel_axis": 1, "width": 192}
FLAT = {"path": "obs['cam']", "kind": "Box", "shape": [84, 84, 3], "dtype": "uint8"}
FLAT |= {"low": 0, "high": 255, "entry": DENSE, "changes_output": True}
DROPPED = {**FLAT, "path": "obs['speed']", "shape": [2], "entry": None, "changes_output": False}


def model(*leaves):
    return check_model("It", {"model": "M", "parameters": 1, "leaves": leaves, "trained": True})


def observations(*paths):
    strays = [{"stage": "step", "step": 1, "path": p, "found": "2", "space": "Box"} for p in paths]
    return check_observations("It", {"trace": [], "observations": 9, "outside": strays})


def command(*files):
    causes = [Cause("private-generator", "No seed", "Seed it.", True, file, 1) for file in files]
    return check_command_repeats("It", Reproduction("diverged", "It differs.", causes=causes))


@pytest.mark.parametrize(
    ("judge", "known", "new", "signs", "words"),
    [
        (model, FLAT, DROPPED, 'code = "flattened"', "obs['speed']"),
        (observations, "obs.fuel", "obs.speed", 'match = "fuel"', "obs.speed"),
        (command, "wind.py", "replay.py", 'match = "wind.py"', "replay.py"),
    ],
)
def test_what_is_new_is_red_and_named(tmp_path, judge, known, new, signs, words):
    entry = (
        f'[[fault]]\nid = "a"\ncases = ["*"]\nversions = {{ ray = ">=1" }}\nreason = "R."\n{signs}'
    )
    (tmp_path / "e.toml").write_text(entry)
    entries = load_expectations(tmp_path / "e.toml")
    assert settle("test_x", judge(known), entries)[0].verdict == "known-fault"
    found, _ = settle("test_x", judge(known, new), entries)
    assert (found.verdict, words in found.text()) == ("fail", True)
    assert found.details["beside the known"] == "R."
