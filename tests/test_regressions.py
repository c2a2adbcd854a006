"""A regression that is planted in a real library is red, whatever else is known of its case."""

from dataclasses import replace
from pathlib import Path

import pytest

from rlconform.core import paths
from rlconform.core.tables import merged
from rlconform.libraries.interface import all_rows, checkpoint_recipe, recipe
from rlconform.libraries.setups import Asked, judged
from rlconform.project.config import Environment
from rlconform.project.trainings import episodes
from rlconform.questions import jobs
from rlconform.questions.checkpoints.checks import QUESTIONS
from rlconform.questions.checkpoints.jobs import CheckpointJudge
from rlconform.questions.environments.checks import check_environment_repeats, check_observations
from rlconform.questions.learning.jobs import LearningJudge
from rlconform.questions.reproducibility.checks import check_same_seed
from rlconform.results.expectations import applicable, load_expectations, settle

PLANTED = Path(__file__).parent / "planted"
RLLIB, SB3 = PLANTED / "rllib_regressions.py", PLANTED / "sb3_regressions.py"
slow = pytest.mark.slow
LAGGING = "figure IMPALA-figures_runners", "figures"


@pytest.fixture
def settled(target):
    entries = applicable(load_expectations(paths.SUITES / "expectations.toml"), target.versions)
    return lambda case, found: settle(case, found, entries)[0]


@pytest.fixture
def checkpoint_judge(warm_lab, tmp_path):
    (tmp_path / "memo").mkdir()
    usual, warm_lab.memo = warm_lab.memo, tmp_path / "memo"
    yield CheckpointJudge(warm_lab, tmp_path)
    warm_lab.memo = usual


def having(regression):
    return {"remedies": [f"{RLLIB}:{regression}"]}


@pytest.mark.parametrize(
    ("row", "method", "regression", "code"),
    [
        ("action PPO-discrete", "actions", "ratio_of_one", "does-not-learn"),
        ("schedule PPO-schedule", "schedule", "turns_to_nan", "not-finite:weights"),
        ("clipping PPO-clipping", "clipping", "clips_to_zero", "no-evidence"),
        pytest.param(*LAGGING, "reports_no_steps", "wrong-figure:steps", marks=slow),
        pytest.param(*LAGGING, "reports_half_its_steps", "wrong-figure:steps", marks=slow),
    ],
)
def test_learning_that_shows_nothing_fails(warm_lab, row, method, regression, code):
    kind, name = row.split()
    study = all_rows(warm_lab.target)[f"{kind}_row"][name]
    planted = replace(study, changes=merged(study.changes, having(regression)))
    planted = replace(planted, steps=min(study.steps, 1500))
    found = getattr(LearningJudge(warm_lab), method)(planted)
    assert (found.verdict, found.code) == ("fail", code), found.text()


def test_weights_that_never_move_follow_no_schedule(warm_lab):
    study = all_rows(warm_lab.target)["schedule_row"]["DQN-schedule"]
    plain = merged(study.baseline, having("learns_late"))
    changes = merged(study.changes, having("never_learns"))
    found = LearningJudge(warm_lab).schedule(replace(study, baseline=plain, changes=changes))
    assert (found.verdict, "never move" in found.message) == ("fail", True), found.text()


def test_twins_that_have_diverged_are_not_identical(warm_lab):
    plan = recipe(warm_lab.target, "PPO", **having("turns_to_nan"))
    found = check_same_seed("PPO", warm_lab.twins(jobs.training(plan)))
    assert (found.verdict, found.code) == ("fail", "not-finite:weights"), found.text()


def test_an_unseeded_buffer_hides_no_unseeded_environment(warm_lab, settled):
    plan = recipe(warm_lab.target, "SAC", env=f"{RLLIB}:unseeded")
    found = check_same_seed("SAC", warm_lab.twins(jobs.training(plan)))
    assert found.code == "differs:gradients:1"
    found = settled("test_same_seed[SAC-cpu]", found)
    assert (found.verdict, found.code) == ("fail", "differs:environment-step:1"), found.text()


def test_an_environment_that_shows_nothing_passes_nothing(warm_lab, tmp_path):
    (tmp_path / "own.py").write_text("""
from ray.rllib.env.multi_agent_env import make_multi_agent

class Env(make_multi_agent("CartPole-v1")):
    def reset(self, **options):
        return {}, {}

    def step(self, actions):
        return {}, {}, {"__all__": False}, {"__all__": False}, {}
""")
    job = episodes(warm_lab, Environment("it", f"{tmp_path}/own.py:Env", {}, tmp_path), 7)
    run = warm_lab.run(job)
    for found in (check_observations("It", run), check_environment_repeats("It", [run, run])):
        assert (found.verdict, found.code) == ("fail", "no-evidence")


@pytest.mark.parametrize(
    ("algorithm", "changes", "questions", "words"),
    [
        ("SAC", having("other_epsilon"), ("coefficients", "next_update"), ".eps is 0.001, but"),
        pytest.param(
            "PPO", having("weight_in_slots"), ("coefficients",), "learner.penalty.value", marks=slow
        ),
        pytest.param(
            "PPO", {"env": f"{RLLIB}:normalised"}, ("coefficients",), "obs_rms", marks=slow
        ),
    ],
)
def test_a_known_loss_hides_no_other(
    checkpoint_judge, settled, algorithm, changes, questions, words
):
    target = checkpoint_judge.probes.target
    trip = all_rows(target)["restore_row"][f"{algorithm}-from_checkpoint-coefficients"]
    plan = checkpoint_recipe(target, replace(trip, changes=merged(trip.changes, changes)))
    for question in questions:
        found = checkpoint_judge.keeps(algorithm, plan, "from_checkpoint", question)
        found = settled(f"test_restore_keeps[{algorithm}-from_checkpoint-{question}]", found)
        assert (found.verdict, words in found.text()) == ("fail", True), found.text()
        assert found.details["beside the known"]


@pytest.mark.parametrize(
    ("model", "red", "words"),
    [
        ("sound", [], ""),
        ("stacked_frames", [], ""),
        ("drops_rate", ["coefficients", "next_update"], "is 0.0003, but should be 0.01; that"),
        ("drops_schedule", ["coefficients", "next_update"], "lr is 0.0003 in the next update"),
        ("drops_gamma", ["coefficients"], "model.gamma is 0.99, but should be 0.9"),
        ("drops_epochs", ["counters", "next_update"], "model.n_epochs is 3"),
        ("detaches_head", ["weights", "next_update"], "value_net.weight is in no optimizer"),
        ("freezes_temperature", ["coefficients", "next_update"], "log_ent_coef is in no optimizer"),
        ("normalised_observations", ["coefficients"], "obs_rms"),
        ("normalised_rewards", ["coefficients"], "return_rms"),
        ("normalised_by_hand", ["coefficients"], "running_mean"),
        ("state_in_slots", ["coefficients"], "model.bonus.scale"),
    ],
)
def test_what_a_load_loses_leads_its_message(checkpoint_judge, model, red, words):
    def keeps(question):
        def judge(plan):
            return checkpoint_judge.keeps("It", plan.recipe, "load", question)

        return judged(checkpoint_judge.probes, Asked("it", PLANTED, source=f"{SB3}:{model}"), judge)

    found = {question: keeps(question) for question in QUESTIONS}
    texts = "\n".join(one.text() for one in found.values())
    assert [question for question in found if found[question].verdict != "pass"] == red, texts
    assert not red or words in found[red[0]].message, texts
    assert ".training" not in texts
