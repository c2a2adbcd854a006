"""The remedies for a restore, in rollbacks that the suite's short rows do not reach."""

import json
from pathlib import Path

import pytest

from rlconform.core import paths

BUFFERS = [
    f"{agents}{priorities}EpisodeReplayBuffer"
    for agents in ("", "MultiAgent")
    for priorities in ("", "Prioritized")
]


@pytest.mark.slow
def test_a_rollback_leaves_what_was_saved_and_trains_on(run_contained):
    printed = run_contained(
        Path(__file__).parent / "planted/roll_back.py", paths.FIXTURES, *BUFFERS
    )
    (found,) = [json.loads(line) for line in printed.splitlines() if line.startswith('{"stored"')]
    assert found["stored"] == {kind: [[20, 20]] * 3 for kind in BUFFERS}
    assert found["kl"][0] != found["kl"][1] == 0.2
