"""Training leaves a whole event file that holds every metric of the results, at the right step."""

import pytest

from rlconform.core.verdict import conclude
from rlconform.libraries.interface import recipe
from rlconform.libraries.rllib.recipes import MULTI_AGENT, multi_agent_recipe
from rlconform.questions.events.jobs import judge_algorithm


def test_metrics_logged(probes, logged_training):
    algorithm, via = logged_training
    conclude(judge_algorithm(probes, recipe(probes.target, algorithm), via))


@pytest.mark.library("rllib")
@pytest.mark.parametrize("via", ["tune", "train"])
@pytest.mark.parametrize("layout", MULTI_AGENT)
def test_multi_agent_metrics_logged(probes, layout, via):
    # The policy gradient that the registry has: plain PG, or PPO since that was removed.
    name = "PG" if "PG" in probes.target.rllib.get("algorithms", ()) else "PPO"
    conclude(judge_algorithm(probes, multi_agent_recipe(probes.target, name, layout), via))
