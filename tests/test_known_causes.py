"""The causes that expectations.toml gives for the default stack hold up under experiment."""

from pathlib import Path

import pytest

from rlconform.libraries.interface import all_rows, recipe
from rlconform.libraries.rllib import jobs as rllib_jobs
from rlconform.questions import jobs
from rlconform.questions.reproducibility.checks import check_same_seed, check_trains

PINS = Path(__file__).parent / "planted" / "pins.py"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "changes", "verdict"),
    [
        ("APPO", {"remedies": [f"{PINS}:appo_buffer"]}, "fail"),
        ("APPO", {"config": {"use_circular_buffer": False}}, "pass"),
        ("DreamerV3", {"remedies": [f"{PINS}:dreamer_replay"]}, "pass"),
    ],
)
def test_pinning(warm_lab, name, changes, verdict):
    plan = recipe(warm_lab.target, name, **changes)
    # Long enough for a race to show, which the suite's own case does not promise.
    runs = warm_lab.twins(jobs.training(plan), 6 if plan["threaded"] else 2)
    assert check_same_seed(name, runs).verdict == verdict


@pytest.mark.slow
def test_offline_training_repeats_once_its_blocks_keep_their_order(warm_lab):
    """Without the remedy about two pairs of runs in three differ, so chance cannot match eight."""
    row = all_rows(warm_lab.target)["seed_remedy"]["BC-ordered_data"]
    plan = recipe(warm_lab.target, "BC", **row["changes"])
    assert check_same_seed("BC", warm_lab.twins(jobs.training(plan), 8)).verdict == "pass"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["PPO-nested-mixed_encoder", "PPO-channels_first_uint8-prepared"])
def test_a_model_remedy_trains_under_tune(warm_lab, name):
    row = all_rows(warm_lab.target)["model_remedy"][name]
    shown = {"space": jobs.spaces()[row["space"]], "actions": "discrete"}
    plan = recipe(warm_lab.target, "PPO", env="envs.Showing", env_config=shown, **row["changes"])
    assert check_trains("PPO", warm_lab.run(rllib_jobs.training_in_tune(plan))).verdict == "pass"
