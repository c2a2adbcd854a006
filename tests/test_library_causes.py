"""What RLlib or one of its settings causes is not blamed on the user, and no budget hides it."""

from pathlib import Path

import pytest

from rlconform.libraries.rllib.advice import answer
from rlconform.libraries.setups import Asked, examine, judged
from rlconform.questions.checkpoints.checks import QUESTIONS
from rlconform.questions.checkpoints.jobs import CheckpointJudge
from rlconform.questions.events.jobs import judge_algorithm
from rlconform.questions.models.checks import check_model

PLANTED = Path(__file__).parent / "planted/setups.py"
slow = pytest.mark.slow


def asked(name, **more):
    return Asked("it", PLANTED.parent, source=f"{PLANTED}:{name}", **more)


def on(env, settings=None, **config):
    request = {"name": f"{PLANTED}:{env}", "folder": str(PLANTED.parent), "config": config}
    return Asked("it", PLANTED.parent, algorithm="PPO", env=request, settings=settings or {})


def model_of(lab, setup):
    def judge(plan):
        return check_model("it", examine(lab, plan, train=True))

    return judged(lab, setup, judge, examined=True)


@pytest.mark.parametrize(
    ("setup", "code", "fix"),
    [
        pytest.param(
            on("Jackpot", flat=True),
            "no-gradient:critic:clipped",
            'Set vf_clip_param=float("inf").',
            id="value_clip",
        ),
        pytest.param(
            on("Jackpot"),
            "wrong-distribution:several-axes",
            'Flatten the actions to one axis; set vf_clip_param=float("inf").',
            id="action_grid",
            marks=slow,
        ),
        pytest.param(
            on("Shop", {"module": f"{PLANTED}:ActsInTrainingMode"}),
            "disagrees:inference:inference:training-mode",
            "Act in evaluation mode.",
            id="training_mode",
            marks=slow,
        ),
    ],
)
def test_the_cause_has_a_fix_that_trains(warm_lab, setup, code, fix):
    found = answer(warm_lab, setup, True)
    assert (check_model("it", found.facts).code, found.fix and found.fix.text) == (code, fix)


def test_the_budget_keeps_the_value_clip_and_the_evaluation(warm_lab):
    found = model_of(warm_lab, asked("evaluated"))
    assert found.verdict == "pass", found.text()
    changed = {change.split()[0] for change in found.details["settings changed"].split(", ")}
    assert "evaluation_duration" in changed
    assert not changed & {"vf_clip_param", "evaluation_interval", "lr"}


@slow
def test_a_restore_loses_the_kl_coefficient_and_nothing_of_the_evaluation(warm_lab):
    def keeps(question):
        def judge(plan):
            return CheckpointJudge(warm_lab, warm_lab.memo).keeps(
                "it", plan.recipe, "restore", question
            )

        return judged(warm_lab, asked("evaluated"), judge)

    weights, coefficients, counters, _ = map(keeps, QUESTIONS)
    assert (weights.verdict, counters.verdict) == ("pass", "pass"), weights.text() + counters.text()
    assert coefficients.evidence == "learner.curr_kl_coeffs_per_module.default_policy"


def test_an_error_in_a_stock_connector_is_rllibs(warm_lab):
    found = model_of(warm_lab, asked("filtered"))
    assert (found.code, "Confirmed: RLlib's own" in found.cause) == ("raised:build", True)
    assert "mean_std_filter.py" in found.cause


@slow
def test_that_error_reads_the_same_under_tune(warm_lab):
    setup = asked("filtered")
    found = judged(warm_lab, setup, lambda plan: judge_algorithm(warm_lab, plan.recipe, "tune"))
    usual = model_of(warm_lab, setup)
    assert (found.code, found.evidence, found.cause) == (usual.code, usual.evidence, usual.cause)
