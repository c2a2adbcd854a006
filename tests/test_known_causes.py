"""The causes that expectations.toml gives for the default stack hold up under experiment."""

from pathlib import Path

import pytest

from rlconform import jobs
from rlconform.checks.reproducibility import check_same_seed
from rlconform.recipes import recipe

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
