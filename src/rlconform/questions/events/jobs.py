"""Makes a library write logs, and judges them.

The readers are imported late: they need protobuf, and collecting the suites must not.
"""

from dataclasses import replace
from pathlib import Path

from rlconform.core.verdict import Judgement
from rlconform.libraries.interface import libraries
from rlconform.libraries.rows import ReportedNumber
from rlconform.probe.protocol import NumberRequest, Recipe
from rlconform.questions import jobs
from rlconform.questions.events.checks import check_logs, check_number_type
from rlconform.target.pool import Job, ProbePool

#: Exact in every floating-point type, float16 included.
_VALUES = [0.5, 1.5, 2.5]


def judge_algorithm(lab: ProbePool, plan: Recipe, via: str) -> Judgement:
    from rlconform.questions.events.trial import read_trial

    library = next(found for found in libraries() if plan["library"] == found.NAME)
    way = library.logging(plan, via)
    lab.target.require(*way.needs)
    logs = lab.run(jobs.logging(plan, way.via))
    found = check_logs(
        f"{plan['algorithm']} through {way.through}",
        read_trial(Path(logs["folder"])),
        results=logs.get("results", jobs.ITERATIONS),
        wanted=[way.prefix + tag for tag in (jobs.LATE_METRIC, *way.wanted)],
    )
    fix = way.wanted.get(found.evidence.removeprefix(way.prefix))
    return replace(found, fix=fix) if fix and found.code == "not-reported" else found


def judge_number(lab: ProbePool, number: ReportedNumber) -> Judgement:
    from rlconform.questions.events.trial import read_trial

    lab.target.require(*number.needs, *(["torch"] if "torch" in number.kind else []))
    job = Job(number.operation, NumberRequest(kind=number.kind, key="loss", values=_VALUES))
    trial = read_trial(Path(lab.run(job)["folder"]))
    return check_number_type(number.kind, trial, f"{number.prefix}loss", _VALUES, number.logger)
