"""Each fault in a team's own module is caught by the right check, and sound modules pass."""

from pathlib import Path

import pytest

from rlconform.libraries.setups import Asked, examine, judged
from rlconform.questions.models.checks import check_model

FOLDER = Path(__file__).parent / "planted"
PLANTED = FOLDER / "setups.py"
slow = pytest.mark.slow


def judgement_of(lab, **asked):
    def judge(plan):
        return check_model("it", examine(lab, plan, train=True))

    return judged(lab, Asked("its config", FOLDER, **asked), judge, examined=True)


def with_module(lab, module, function="", **env_config):
    return judgement_of(
        lab,
        algorithm="PPO",
        env={"name": f"{PLANTED}:Shop", "folder": str(FOLDER), "config": env_config},
        settings={"module": f"{PLANTED}:{module}"},
        functions=[f"{PLANTED}:{function}"] if function else [],
    )


@pytest.mark.parametrize(
    "module",
    [
        "Sound",
        "Regularised",
        "StartsAtZero",
        "CriticTakesBatches",
        pytest.param("FixedBody", marks=slow),
        pytest.param("NormalisedInTraining", marks=slow),
        pytest.param("GivesItsBestAction", marks=slow),
    ],
)
def test_a_sound_module_passes(warm_lab, module):
    found = with_module(warm_lab, module)
    assert found.verdict == "pass", found.text()
    assert "inference, exploration and training agree" in found.message
    assert "no probability in exploration, inference, training" in found.message


@pytest.mark.parametrize(
    ("module", "code", "words"),
    [
        ("DetachedPolicy", "no-gradient:actor", "no gradient reaches the policy at pi"),
        ("DetachedCritic", "no-gradient:critic", "no gradient reaches the critic at vf"),
        pytest.param("DetachedBody", "no-gradient:actor", "at body.0", marks=slow),
        ("SpareHead", "no-gradient:other", "auxiliary"),
        ("LayersInAList", "no-gradient:unregistered", "Linear(in_features=8"),
        ("BlindCritic", "critic-blind", "the same value"),
        ("BlindCriticTakesBatches", "critic-blind", "the same value"),
        ("DetachedCriticTakesBatches", "no-gradient:critic", "the critic's value"),
        ("FlippedInference", "disagrees:inference:training", "inference disagrees with training"),
        pytest.param("FlippedFromZero", "disagrees:inference:training", "disagrees", marks=slow),
        pytest.param("WorstAction", "disagrees:inference:training", "in action", marks=slow),
        ("HotExploration", "disagrees:exploration:training", "exploration disagrees"),
        pytest.param("MixesTheBatch", "disagrees:exploration:training", "disagrees", marks=slow),
        ("DropoutLeftOn", "disagrees:inference:inference:dropout", "each time"),
        pytest.param("NoiseLeftOn", "disagrees:inference:inference", "each time", marks=slow),
        ("ActsInTrainingMode", "disagrees:inference:inference:training-mode", "training mode"),
        ("CriticTimesZero", "no-gradient:other:zero", "the trainable vf"),
        ("MultipliesByTheMask", "mask-ignored:inference:exploration:training", "obs.action_mask"),
        ("UnmaskedTraining", "mask-ignored:training", "in training"),
        pytest.param("UnmaskedInference", "mask-ignored:inference", "in inference", marks=slow),
        ("RootOfZero", "not-finite:gradient", "a gradient holds a NaN"),
        ("OneLogitShort", "wrong-distribution", "fewer than 4 choices"),
    ],
)
def test_a_fault_in_a_module(warm_lab, module, code, words):
    found = with_module(warm_lab, module)
    assert (found.verdict, found.code) == ("fail", code), found.text()
    assert words in found.message


@pytest.mark.parametrize(
    ("module", "function", "price", "code"),
    [
        pytest.param("NoDeviations", "", True, "wrong-distribution", marks=slow),
        ("NanInBatches", "", True, "disagrees:inference:training"),
        ("Sound", "body_in_no_optimizer", False, "no-gradient:actor:no-optimizer"),
        ("Sound", "unclipped", True, "action-outside-space"),
        ("Sound", "doubled_for_the_runner", False, "disagrees:exploration:training"),
    ],
)
def test_a_fault_around_a_module(warm_lab, module, function, price, code):
    found = with_module(warm_lab, module, function, price=price)
    assert (found.verdict, found.code) == ("fail", code), found.text()


@pytest.mark.parametrize(
    ("module", "code"),
    [("ManyActions", ""), ("OneOfManyUnmasked", "mask-ignored:inference:exploration:training")],
)
def test_a_mask_must_hold_for_each_of_many_actions(warm_lab, module, code):
    found = with_module(warm_lab, module, choices=200)
    assert found.code == code, found.text()


@pytest.mark.parametrize(
    ("config", "code", "words"),
    [
        ("frozen_rival", "", "it is frozen, and does not move"),
        pytest.param("detached_rival", "no-gradient:actor", "policy rival", marks=slow),
        ("idle_rival", "does-not-learn:idle", "policy rival"),
        ("rival_shares_a_layer", "frozen-moves", "policy rival"),
    ],
)
def test_each_policy_is_judged(warm_lab, config, code, words):
    found = judgement_of(warm_lab, source=f"{PLANTED}:{config}")
    assert found.code == code, found.text()
    assert words in found.message
