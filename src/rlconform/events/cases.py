"""Reads what a case has logged, and has it judged."""

from pathlib import Path

from rlconform.checks.events import check_logs, check_trials
from rlconform.core.errors import InputError
from rlconform.core.verdict import Facts, Judgement
from rlconform.events.trial import find_trials, read_trial
from rlconform.libraries import jobs
from rlconform.target.pool import ProbePool


def judge_algorithm(lab: ProbePool, plan: Facts, via: str) -> Judgement:
    trial = read_trial(Path(lab.run(jobs.logging(plan, via))["folder"]))
    wanted = [f"ray/tune/{jobs.LATE_METRIC}"]
    if plan["evaluation"].get("evaluation_interval"):
        wanted.append("ray/tune/evaluation/")
    name = f"{plan['algorithm']} through {'Tune' if via == 'tune' else 'algo.train()'}"
    return check_logs(name, trial, results=jobs.ITERATIONS, wanted=wanted)


def judge_folder(name: str, folder: Path) -> Judgement:
    try:
        found = find_trials(folder)
    except InputError:  # nothing that looks like a log, which is for the check to say
        found = [folder]
    return check_trials(name, [read_trial(path) for path in found])
