"""Each planted fault in a real RLlib model turns the model check red."""

from pathlib import Path

import pytest

from rlconform.libraries.interface import recipe
from rlconform.questions import jobs
from rlconform.questions.models.checks import check_model
from rlconform.questions.models.spaces.build import parse_space

PLANTED = Path(__file__).parent / "planted" / "modules.py"
SPACE = parse_space("Dict(cam=Box(0, 1, (8, 8, 3)), gear=Discrete(5))")


def judged(lab, encoder, **changes):
    plan = recipe(lab.target, "PPO", remedies=[f"{PLANTED}:{encoder}"], **changes)
    return check_model("PPO", lab.run(jobs.model(plan, SPACE)))


@pytest.mark.parametrize(("encoder", "gear"), [("sound", "one-hot"), ("embedded", "embedding")])
def test_sound_models_pass(warm_lab, encoder, gear):
    judgement = judged(warm_lab, encoder)
    assert judgement.verdict == "pass"
    assert judgement.observed["encoders"] == {"obs['cam']": "CNN", "obs['gear']": gear}


@pytest.mark.parametrize(
    ("encoder", "verdict", "message"),
    [
        ("drops_gear", "fail", "misread: in PPO, changing obs['gear'] leaves the output as it is"),
        ("zeroes_image", "fail", "misread: in PPO, changing obs['cam'] leaves the output as it is"),
        ("gear_as_number", "fail", "misread: in PPO, the Discrete obs['gear'] arrives as a number"),
        ("gear_in_binary", "fail", "should arrive one-hot or embedded"),
        ("flattens", "fail", "flattened: in PPO, the image obs['cam'] (8, 8, 3) reaches a dense"),
        ("rows_as_channels", "fail", "is read as 8 channels along axis 0, but should be read as 3"),
        ("reshapes", "fail", "is read as 3 channels along axis 0, but should be read as 3 along"),
        ("fails_on_batches", "crash", "crash: the training step raises an error"),
    ],
)
def test_fault_is_found(warm_lab, encoder, verdict, message):
    judgement = judged(warm_lab, encoder)
    assert judgement.verdict == verdict
    assert message in judgement.message


def test_a_model_that_does_not_learn_is_found(warm_lab):
    judgement = judged(warm_lab, "sound", config={"lr": 1e-60})
    assert judgement.verdict == "crash"
    assert "leaves PPO's weights as they are" in judgement.message


def test_a_model_too_large_to_train_is_not_built(warm_lab):
    huge = {"_model_config": {"fcnet_hiddens": [200_000, 1, 1], "head_fcnet_hiddens": []}}
    plan = recipe(warm_lab.target, "PPO", config=huge)
    job = jobs.model(plan, parse_space("Box(0, 1, (4,))")).but(most_parameters=1000)
    facts = warm_lab.run(job)
    assert facts["trained"] is None
    assert "would take 10 GB" in check_model("PPO", facts | {"parameters": 6 * 10**8}).message


def test_a_leaf_that_seldom_moves_a_sampled_state_still_counts(warm_lab):
    """4 inputs in 21,172 move DreamerV3's state little."""
    space = jobs.spaces()["dict_image_vector"]
    job = jobs.model(recipe(warm_lab.target, "DreamerV3"), space, flatten=True, train=False)
    first, second = warm_lab.run(job), warm_lab.run(job)
    assert [leaf["changes_output"] for leaf in first["leaves"]] == [True, True]
    assert first == second
