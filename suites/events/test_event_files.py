"""Training leaves a whole event file that holds every metric of result.json, at the right step."""

from pathlib import Path

import pytest

from rlconform import jobs
from rlconform.checks.events import check_logs
from rlconform.recipes import MULTI_AGENT, multi_agent_recipe, recipe
from rlconform.verdict import conclude

ways = pytest.mark.parametrize("via", ["tune", "train"])


def logs_of(lab, plan, via):
    from rlconform.events.trial import read_trial  # needs protobuf, which the torch cases do not

    trial = read_trial(Path(lab.run(jobs.logging(plan, via))["folder"]))
    wanted = [f"ray/tune/{jobs.LATE_METRIC}"]
    if plan["evaluation"].get("evaluation_interval"):
        wanted.append("ray/tune/evaluation/")
    name = f"{plan['algorithm']} through {'Tune' if via == 'tune' else 'algo.train()'}"
    return check_logs(name, trial, results=jobs.ITERATIONS, wanted=wanted)


@ways
def test_metrics_logged(lab, algorithm, via):
    conclude(logs_of(lab, recipe(lab.target, algorithm), via))


@ways
@pytest.mark.parametrize("layout", MULTI_AGENT)
def test_multi_agent_metrics_logged(lab, layout, via):
    # The policy gradient that the registry has: plain PG, or PPO since that was removed.
    name = "PG" if "PG" in lab.target.rllib.get("algorithms", ()) else "PPO"
    conclude(logs_of(lab, multi_agent_recipe(lab.target, name, layout), via))
