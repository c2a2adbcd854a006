"""Training leaves a whole event file that holds every metric of result.json, at the right step."""

import pytest

from rlconform.core.verdict import conclude
from rlconform.libraries.rllib.logs import judge_algorithm
from rlconform.libraries.rllib.recipes import MULTI_AGENT, multi_agent_recipe
from rlconform.libraries.seam import recipe

ways = pytest.mark.parametrize("via", ["tune", "train"])


@ways
def test_metrics_logged(lab, algorithm, via):
    conclude(judge_algorithm(lab, recipe(lab.target, algorithm), via))


@ways
@pytest.mark.parametrize("layout", MULTI_AGENT)
def test_multi_agent_metrics_logged(lab, layout, via):
    # The policy gradient that the registry has: plain PG, or PPO since that was removed.
    name = "PG" if "PG" in lab.target.rllib.get("algorithms", ()) else "PPO"
    conclude(judge_algorithm(lab, multi_agent_recipe(lab.target, name, layout), via))
