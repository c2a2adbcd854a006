"""Gives a suite's case that does not repeat the diagnosis of `rlconform repro`."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from rlconform.core.errors import InputError
from rlconform.core.verdict import Judgement
from rlconform.probe.protocol import PLAY, Run
from rlconform.questions.reproducibility.runs import Request, Say
from rlconform.questions.reproducibility.search import reproduce
from rlconform.target.client import Options, probe_variables
from rlconform.target.pool import Job, ProbePool


def diagnosed(
    judgement: Judgement, lab: ProbePool, job: Job[Any, Run], say: Say | None = None
) -> Judgement:
    """`say` gets a line for each of the runs that this takes."""
    once = [
        "-m",
        "rlconform_probe.runtime.once",
        lab.located(job.operation),
        json.dumps(job.arguments),
    ]
    with tempfile.TemporaryDirectory() as folder:
        variables = probe_variables(Path(folder), Options(lab.options.allow_network, cold=True))
        request = Request(
            [str(lab.target.python), *once],
            timeout=lab.timeout,
            # An environment that is played trains nothing, which `repro` would refuse.
            compare=["-"] if job.operation == PLAY else [],
            contain=True,
            env=variables,
        )
        try:
            found = reproduce(request, say=say)
        except InputError as error:
            return replace(judgement, details={**judgement.details, "diagnosis": str(error)})
    confirmed = [cause for cause in found.causes if cause.confirmed]
    if not confirmed:
        return replace(judgement, details={**judgement.details, "diagnosis": str(found)})
    details = {**judgement.details, "cause, confirmed": "\n".join(map(str, confirmed))}
    fixes = "\n".join(dict.fromkeys(cause.fix for cause in confirmed))
    return replace(judgement, details=details, cause="", fix=fixes)
