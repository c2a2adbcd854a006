"""Has RLlib and Tune write logs, and has them judged.

The readers are imported late: they need protobuf, and collecting the suites must not.
"""

from pathlib import Path

from rlconform.checks.events import TUNE_PREFIX, check_logs, check_number_type
from rlconform.core.verdict import Judgement
from rlconform.libraries import jobs
from rlconform.probe.protocol import LOG_NUMBER, NumberRequest, Recipe
from rlconform.target.pool import Job, ProbePool

#: Exact in every floating-point type, float16 included.
_VALUES = [0.5, 1.5, 2.5]


def judge_algorithm(lab: ProbePool, plan: Recipe, via: str) -> Judgement:
    from rlconform.events.trial import read_trial

    trial = read_trial(Path(lab.run(jobs.logging(plan, via))["folder"]))
    wanted = [TUNE_PREFIX + jobs.LATE_METRIC]
    if plan["evaluation"].get("evaluation_interval"):
        wanted.append(f"{TUNE_PREFIX}evaluation/")
    name = f"{plan['algorithm']} through {'Tune' if via == 'tune' else 'algo.train()'}"
    return check_logs(name, trial, results=jobs.ITERATIONS, wanted=wanted)


def judge_number_type(lab: ProbePool, kind: str) -> Judgement:
    """`kind` is one of those in the probe's `number_types`."""
    from rlconform.events.trial import read_trial

    lab.target.require("ray", "tensorboardX", *(["torch"] if "torch" in kind else []))
    job = Job(LOG_NUMBER, NumberRequest(kind=kind, key="loss", values=_VALUES))
    trial = read_trial(Path(lab.run(job)["folder"]))
    return check_number_type(kind, trial, f"{TUNE_PREFIX}loss", _VALUES)
