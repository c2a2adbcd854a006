"""Random actions repeat once the environment has a seed."""

import pytest

from rlconform.api import Job, Judgement, Verdict, conclude


@pytest.mark.parametrize("seeded", ["reset", "space"])
def test_actions_repeat(probes, seeded):
    probes.target.require("gymnasium")
    one, other = probes.twins(Job("sample_actions", {"seed_the_space": seeded == "space"}))
    if one == other:
        conclude(Judgement(Verdict.PASS, f"{len(one['actions'])} actions repeat."))
    conclude(
        Judgement(Verdict.FAIL, "The actions differ, but should repeat.", code="actions-differ")
    )
