"""Each planted fault of wiring is found at its line, and no sound script gets a finding.

AUDIT_SEEDS=5 repeats every case with five seeds.
"""

import runpy
from collections import defaultdict
from pathlib import Path

import pytest
from gymnasium import spaces

from rlconform.probe.audit.wiring.actions import why_outside
from rlconform.questions.audit.outcome import WIRING_KINDS

_HERE = Path(__file__).parent
_PLANTING = runpy.run_path(str(_HERE / "planting.py"))
plant, each, SEEDS = _PLANTING["plant"], _PLANTING["each"], _PLANTING["SEEDS"]
fork_server = runpy.run_path(str(_HERE / "wiring_forks.py"))["fork_server"]
_PLANTS = runpy.run_path(str(_HERE / "wiring_plants.py"))
FAULTS, SHORT = _PLANTS["FAULTS"], _PLANTS["SHORT"]
_FIRST_OF_KIND = {row.kind: name for name, row in reversed(FAULTS.items())}.values()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with fork_server(tmp_path_factory.mktemp("trace")) as watch:
        yield watch


@pytest.fixture(params=SEEDS)
def watch(server, tmp_path, request):
    def run(script, edits=(), arguments=()):
        path = plant(script, tmp_path, *edits)
        return server(path, *SHORT[script], *arguments, "--seed", request.param)

    return run


def test_each_kind_is_planted_in_two_scripts():
    scripts = defaultdict(set)
    for row in FAULTS.values():
        scripts[row.kind].add(row.script)
    assert {kind for kind in scripts if len(scripts[kind]) > 1} == set(WIRING_KINDS)


@each({name: name for name in SHORT}, quick=("dqn", "ppo_vector"))
def test_a_sound_script_gets_no_finding(watch, row):
    answers = watch(row)
    assert (answers.findings, answers.warnings) == ([], [])
    assert len(answers.checked) >= 8


@each(FAULTS, quick=_FIRST_OF_KIND)
def test_a_planted_fault_is_found(watch, row):
    answers = watch(row.script, row.edits, row.arguments)
    assert {one.kind for one in answers.findings} - set(row.also) == {row.kind}, answers
    found = next(one for one in answers.findings if one.kind == row.kind)
    assert found.file.endswith(f"{row.script}.py")
    assert row.blamed in found.source
    print(found.text())


@each(_PLANTS["CAN_BE_MEANT"], quick=("copied rarely",))
def test_what_can_be_meant_is_a_warning(watch, row):
    answers = watch(row.script, row.edits, row.arguments)
    assert (answers.findings, [one.kind for one in answers.warnings]) == ([], [row.kind])


@each(_PLANTS["LOOK_ALIKES"])
def test_what_only_resembles_a_fault_is_not_reported(watch, row):
    answers = watch(row.script, row.edits, row.arguments)
    assert (answers.findings, answers.warnings) == ([], [])
    assert row.kind in {one.kind for one in answers.checked}


BOX, BITS = spaces.Box(-1, 1, (2,)), spaces.MultiBinary(2)


@pytest.mark.parametrize(
    ("space", "action", "answer"),
    [
        (spaces.Dict(move=BOX, keys=BITS), {"move": [0, 1], "keys": [0, 1]}, ""),
        (spaces.Dict(keys=BITS), {"keys": [5, 5]}, "5, but should get 0 to 1"),
        (spaces.Tuple([BOX]), ([9, 9, 9],), None),
        (spaces.Tuple([spaces.Text(3), BOX]), ("abc", [0, 0]), None),
        (spaces.Tuple([spaces.Text(3), BOX]), ("abc", [0, 9]), "9, but should get -1 to 1"),
    ],
)
def test_a_composite_action_is_in_its_space_only_if_each_part_is_known_to_be(space, action, answer):
    assert why_outside(space, action) == answer
