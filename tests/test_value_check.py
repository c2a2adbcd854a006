"""When a wrong value is a fault, and which state is blamed for it."""

import pytest

from rlconform.questions.learning.checks.values import check_values
from rlconform.questions.learning.probe_environments import ENVIRONMENTS

#: What A3C had learnt on Ray 2.6.3 when its budget ended.
LATER = {"C1": 0.108, "C2": 0.236, "C3": 0.484, "B": 0.876, "A": 0.448, "N": -0.997, "D": -0.056}


def judged(environment, question, earlier, later):
    zeros = dict.fromkeys(later, 0.0)
    agent = {"initial": zeros, "earlier": earlier, "later": later, "bonus": zeros, "untrained": []}
    facts = {"steps": 4000, "cut_short": False, "agents": [agent]}
    return check_values("It", ENVIRONMENTS[environment].config, facts, question)


@pytest.mark.parametrize(
    ("earlier", "verdict", "code"),
    [
        (0.843, "not-run", "not-settled"),
        (0.873, "fail", "wrong-value:termination"),
        (0.900, "fail", "wrong-value:termination"),
    ],
)
def test_a_value_on_its_way_is_no_fault(earlier, verdict, code):
    found = judged("values", "termination", LATER | {"B": earlier}, LATER)
    assert (found.verdict, found.code) == (verdict, code)


@pytest.mark.parametrize("x", [1.69, 1.75, 1.81])
def test_noise_in_the_state_before_does_not_hide_a_lost_bootstrap(x):
    """IMPALA learnt 1.69 on Ray 2.44.1, where 1.75 follows from its V(Y)."""
    learnt = {"X": x, "Y": 0.0}
    found = judged("fragments", "fragment_end", learnt, learnt)
    assert "V(Y) is 0.00, but should be 0.50: part of the bootstrap" in found.message


def test_a_lost_bootstrap_does_not_explain_a_second_wrong_value():
    learnt = {"X": 1.4, "Y": 0.0}
    found = judged("fragments", "fragment_end", learnt, learnt)
    assert "V(X) is 1.40, but should be 2.00: none of the usual mistakes" in found.message
