"""Reads what a case has logged, and has it judged.

The readers are imported late: they need protobuf, and collecting the suites must not.
"""

from pathlib import Path
from typing import TypedDict

from rlconform import jobs
from rlconform.checks.events import TUNE_PREFIX, check_logs, check_number_type, check_trials
from rlconform.errors import InputError
from rlconform.lab import Job, Lab
from rlconform.verdict import Judgement

#: Exact in every floating-point type, float16 included.
_VALUES = [0.5, 1.5, 2.5]


class Plan(TypedDict):
    """The keys of a recipe that are read here. The probe gets all of it."""

    algorithm: str
    evaluation: dict[str, object]


def judge_algorithm(lab: Lab, plan: Plan, via: str) -> Judgement:
    from rlconform.events.trial import read_trial

    trial = read_trial(Path(lab.run(jobs.logging(dict(plan), via))["folder"]))
    wanted = [TUNE_PREFIX + jobs.LATE_METRIC]
    if plan["evaluation"].get("evaluation_interval"):
        wanted.append(f"{TUNE_PREFIX}evaluation/")
    name = f"{plan['algorithm']} through {'Tune' if via == 'tune' else 'algo.train()'}"
    return check_logs(name, trial, results=jobs.ITERATIONS, wanted=wanted)


def judge_folder(name: str, folder: Path) -> Judgement:
    from rlconform.events.trial import find_trials, read_trial, with_runs_below

    try:
        found = find_trials(folder)
    except InputError:  # nothing that looks like a log, which is for the check to say
        found = [folder]
    parents = with_runs_below(found)
    return check_trials(name, [read_trial(path, has_runs_below=path in parents) for path in found])


def judge_number_type(lab: Lab, kind: str) -> Judgement:
    """`kind` is one of those in the probe's `number_types`."""
    from rlconform.events.trial import read_trial

    lab.target.require("ray", "tensorboardX", *(["torch"] if "torch" in kind else []))
    job = Job("number_types.write", {"kind": kind, "key": "loss", "values": _VALUES})
    trial = read_trial(Path(lab.run(job)["folder"]))
    return check_number_type(kind, trial, f"{TUNE_PREFIX}loss", _VALUES)
