"""A learner thread that falls behind changes no verdict."""

import json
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


@pytest.mark.slow
def test_a_target_update_waits_for_the_gradient_that_is_recorded(run_contained):
    printed = run_contained(PLANTED.with_name("target_beside_learner.py"))
    assert json.loads(printed.splitlines()[-1]) == {"kept": [True], "updated": True}
