"""A learner thread that falls behind changes no verdict on a setting."""

from dataclasses import replace
from pathlib import Path

import pytest

from rlconform.libraries.interface import all_rows
from rlconform.questions.learning.jobs import LearningJudge

PLANTED = Path(__file__).parent / "planted" / "late_learner.py"


@pytest.mark.parametrize(
    ("side", "planted", "wanted"),
    [
        ("baseline", "late", ("pass", "")),
        ("changes", "late_with_no_schedule", ("fail", "setting-ignored:schedule")),
    ],
)
def test_its_updates_are_waited_for(warm_lab, side, planted, wanted):
    study = all_rows(warm_lab.target)["schedule_row"]["IMPALA-schedule"]
    recipe = {**getattr(study, side), "remedies": [f"{PLANTED}:{planted}"]}
    found = LearningJudge(warm_lab).schedule(replace(study, **{side: recipe}))
    assert (found.verdict, found.code) == wanted, found.text()
