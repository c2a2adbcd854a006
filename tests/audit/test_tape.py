"""Each planted fault on a tape is found with its kind, and no sound script gets a finding.

AUDIT_SEEDS=5 repeats every case with five seeds.
"""

import runpy
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from rlconform.questions.audit.audit import guarded_runner
from rlconform.questions.audit.outcome import TAPE_KINDS
from rlconform.questions.audit.runs import Facts
from rlconform.questions.audit.tape.answers import judge_on_tape
from rlconform.questions.audit.watch import Watched
from rlconform.questions.reproducibility.runs import Request

_HERE = Path(__file__).parent
_PLANTING = runpy.run_path(str(_HERE / "planting.py"))
plant, each, SEEDS = _PLANTING["plant"], _PLANTING["each"], _PLANTING["SEEDS"]
_PLANTS = runpy.run_path(str(_HERE / "tape_plants.py"))
FAULTS = _PLANTS["FAULTS"]
SOUND = ("actor_critic", "dqn", "dqn_pixels", "ppo_gaussian", "ppo_vector", "sac", "td3")


@pytest.fixture(params=SEEDS)
def on_tape(bytecode, tmp_path, tmp_path_factory, monkeypatch, request):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))

    def run(script, edits=(), arguments=()):
        words = [
            sys.executable,
            plant(script, tmp_path, *edits),
            *arguments,
            "--seed",
            request.param,
        ]
        with guarded_runner(Request(list(map(str, words)), folder=tmp_path)) as (runner, _):
            return judge_on_tape(runner, Watched("torch", 0, 0.0, Facts()))

    return run


def kinds(answers):
    return {one.kind for one in answers}


def test_each_kind_is_planted_in_two_scripts():
    scripts = defaultdict(set)
    for row in FAULTS.values():
        scripts[row.kind].add(row.script)
    assert {kind for kind in scripts if len(scripts[kind]) > 1} == set(TAPE_KINDS)


@each({name: name for name in SOUND}, quick=("ppo_gaussian",))
def test_a_sound_script_gets_no_finding(on_tape, row):
    answers = on_tape(row)
    assert (answers.findings, answers.warnings) == ([], [])
    assert kinds(answers.not_checked) <= {"trains-on-reset-step"}, answers.not_checked


@each(
    FAULTS, quick=("either flag is stored", "the sum has no mask", "the actor descends its critic")
)
def test_a_planted_fault_is_found(on_tape, row):
    answers = on_tape(row.script, row.edits, row.arguments)
    assert kinds(answers.findings) == {row.kind}, answers
    assert answers.findings[0].file.endswith(f"{row.script}.py")


@pytest.mark.slow
def test_monte_carlo_returns_get_a_warning(on_tape):
    answers = on_tape("reinforce")
    assert (answers.findings, kinds(answers.warnings)) == ([], {"time-limit-is-end"})
    assert "wrong-direction" in kinds(answers.checked)


@pytest.mark.slow
def test_a_script_that_waits_for_a_truncation_gets_one(on_tape):
    answers = on_tape("td3", [("if terminated or truncated else", "if truncated else")])
    assert (answers.findings, kinds(answers.checked)) == ([], {"wrong-direction"}), answers


@each(_PLANTS["LOOK_ALIKES"])
def test_what_only_resembles_a_fault_is_not_reported(on_tape, row):
    answers = on_tape(row.script, row.edits, row.arguments)
    assert (answers.findings, answers.warnings) == ([], [])
    assert row.kind in kinds(answers.not_checked if row.also else answers.checked), answers
    assert {"crosses-episodes", "wrong-direction"} <= kinds(answers.checked), answers
