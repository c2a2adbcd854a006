"""A value that fits no usual mistake is a fault only once it has stopped closing in."""

import pytest

from rlconform.questions.learning.checks.values import check_values
from rlconform.questions.learning.probe_environments import ENVIRONMENTS

#: What A3C had learnt on Ray 2.6.3 when its budget ended.
LATER = {"C1": 0.108, "C2": 0.236, "C3": 0.484, "B": 0.876, "A": 0.448, "N": -0.997, "D": -0.056}


@pytest.mark.parametrize(
    ("earlier", "verdict", "code"),
    [
        (0.843, "not-run", "not-settled"),
        (0.873, "fail", "wrong-value:termination"),
        (0.900, "fail", "wrong-value:termination"),
    ],
)
def test_a_value_on_its_way_is_no_fault(earlier, verdict, code):
    zeros = dict.fromkeys(LATER, 0.0)
    estimates = {"initial": zeros, "earlier": LATER | {"B": earlier}, "later": LATER}
    agent = estimates | {"bonus": zeros, "untrained": []}
    facts = {"steps": 4000, "cut_short": False, "agents": [agent]}
    found = check_values("A3C", ENVIRONMENTS["values"].config, facts, "termination")
    assert (found.verdict, found.code) == (verdict, code)
