"""Code that we did not write: the example scripts in Ray's wheel raise no false alarm."""

import re
from pathlib import Path

import pytest

from rlconform.libraries.setups import Asked, examine, judged
from rlconform.project.config import Environment, Training
from rlconform.project.trainings import trains_on
from rlconform.questions.checkpoints.checks import QUESTIONS
from rlconform.questions.checkpoints.jobs import CheckpointJudge
from rlconform.questions.models.checks import check_model

EXAMPLES = Path(__file__).parent / "planted" / "ray_examples.py"
NAMES = ["autoregressive", *re.findall(r'(?m)^    "(\w+)":', EXAMPLES.read_text())]
QUICK = ("action_masking", "custom_lstm", "flatten_dict", "heuristic_rival", "shared_encoder")


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[] if name in QUICK else pytest.mark.slow) for name in NAMES]
)
def test_its_models_pass(warm_lab, name):
    def judge(plan):
        return check_model(name, examine(warm_lab, plan, train=True))

    asked = Asked(name, EXAMPLES.parent, source=f"{EXAMPLES}:{name}")
    found = judged(warm_lab, asked, judge, examined=True)
    assert found.verdict == "pass", found.text()
    assert "get a gradient" in found.message
    assert "own sizes" not in found.details["notes"]


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_it_trains_on_the_simulated_device(warm_lab, name):
    source = f"{EXAMPLES}:{name}"
    environment = Environment(name, source, {}, EXAMPLES.parent)
    training = Training(name, name, environment, {}, [], "tune", source)
    found = trains_on(warm_lab, training, "simulated")
    assert found.verdict == "pass", found.text()
    assert found.observed["weights_on"] == ["simulated"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["custom_lstm", "mean_std", "shared_encoder", "two_optimizers", "custom_algorithm"]
)
def test_with_the_remedy_its_checkpoint_loses_nothing(warm_lab, name):
    def judge(plan):
        checkpoint_judge = CheckpointJudge(warm_lab, warm_lab.memo)
        found = [checkpoint_judge.keeps(name, plan.recipe, "from_checkpoint", q) for q in QUESTIONS]
        return max(found, key=lambda judgement: judgement.verdict != "pass")

    remedies = [
        "remedies.learner_state.keep_learner_state",
        "remedies.restores.send_restored_weights",
    ]
    asked = Asked(name, EXAMPLES.parent, source=f"{EXAMPLES}:{name}", functions=remedies)
    found = judged(warm_lab, asked, judge, examined=False)
    assert found.verdict == "pass", found.text()
