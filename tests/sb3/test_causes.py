"""A fault of a Stable-Baselines3 setup gets its own cause, in that library's terms."""

import re
from pathlib import Path

import pytest

from rlconform.libraries.setups import Asked, examine, judged
from rlconform.questions.checkpoints.checks import QUESTIONS, UPDATE
from rlconform.questions.checkpoints.jobs import CheckpointJudge
from rlconform.questions.models.checks import check_model

TEAM = Path(__file__).parent.parent / "planted/sb3_team.py"
RLLIB_WORDS = re.compile(r"connector|runner|learner|_forward|\bsetup\(\)|inference|exploration")


def asked(name, **settings):
    return Asked("it", TEAM.parent, source=f"{TEAM}:{name}", settings=settings)


def model_of(lab, name):
    def judge(plan):
        return check_model("it", examine(lab, plan, train=True))

    return judged(lab, asked(name), judge, examined=True)


def restored(lab, setup, question):
    judge = CheckpointJudge(lab, lab.memo)
    return judged(lab, setup, lambda plan: judge.keeps("it", plan.recipe, "load", question))


@pytest.mark.parametrize(
    ("name", "codes", "words"),
    [
        ("dropping", ["disagrees:inference:inference:dropout"], "dropout at sb3_team.py:"),
        ("listed", ["no-gradient:unregistered"], "__init__()"),
        ("one_critic", ["target-shared"], "target network critic_target"),
        ("warmer", ["disagrees:exploration:training"], "evaluate_actions()"),
        (
            "heads_only",
            ["no-gradient:actor:no-optimizer", "no-gradient:critic:no-optimizer"],
            "policy.parameters()",
        ),
    ],
)
def test_a_model_has_one_cause(warm_lab, name, codes, words):
    found = model_of(warm_lab, name)
    assert [symptom.code for symptom in found.each_symptom()] == codes, found.text()
    assert words in found.text()
    assert not RLLIB_WORDS.search(found.text())


def test_a_gradient_may_be_applied_with_no_optimizer(warm_lab):
    found = model_of(warm_lab, "line_search")
    assert found.verdict == "pass", found.text()


@pytest.mark.slow
def test_an_optimizer_that_load_does_not_build_is_named(warm_lab):
    found = restored(warm_lab, asked("heads_only"), UPDATE)
    assert (found.code, "_setup_model()" in found.fix) == ("raised:restore", True), found.text()


def test_her_is_told_once_to_save_its_buffer_and_that_works(warm_lab):
    found = {q: restored(warm_lab, asked("hindsight"), q) for q in QUESTIONS}
    assert {q: one.code for q, one in found.items() if one.code} == {UPDATE: "lost:replay"}
    assert "save_replay_buffer = true" in found[UPDATE].fix
    mended = restored(warm_lab, asked("hindsight", save_replay_buffer=True), UPDATE)
    assert mended.verdict == "pass", mended.text()
