"""A learner thread that falls behind changes no verdict on a setting."""

from dataclasses import replace
from pathlib import Path

import pytest

from rlconform.libraries.rllib import learning
from rlconform.questions.learning.jobs import Tutor

PLANTED = Path(__file__).parent / "planted" / "late_learner.py"


@pytest.mark.parametrize(
    ("side", "planted", "wanted"),
    [
        ("plain", "late", ("pass", "")),
        ("changes", "late_with_no_schedule", ("fail", "setting-ignored:schedule")),
    ],
)
def test_its_updates_are_waited_for(warm_lab, side, planted, wanted):
    study = learning.rows(warm_lab.target, "schedule_study")["IMPALA-schedule"]
    recipe = {**getattr(study, side), "remedies": [f"{PLANTED}:{planted}"]}
    found = Tutor(warm_lab).schedule(replace(study, **{side: recipe}))
    assert (found.verdict, found.code) == wanted, found.text()
