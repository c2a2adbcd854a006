"""Finds by experiment whether one of RLlib's own connectors causes an error of a setup."""

import re
from collections.abc import Callable
from dataclasses import replace

from rlconform.core.raised import judge_error
from rlconform.core.tables import merged
from rlconform.core.verdict import Decided, Judgement
from rlconform.libraries.setups import Plan, latest_error
from rlconform.probe.protocol import Raised, Recipe
from rlconform.questions import jobs
from rlconform.target.pool import ProbePool

_FRAME = re.compile(r'File "[^"]*/(ray/rllib/[^"]+)\.py", line (\d+), in (\w+)')


def _failure_of_training(probes: ProbePool, recipe: Recipe) -> Judgement | None:
    try:
        probes.each([jobs.training(recipe)])
    except Decided as failed:
        return failed.judgement
    return None


def explain_error(probes: ProbePool, error: Raised, plan: Callable[[], Plan]) -> Judgement | None:
    """Repeats the error in a plain training, so that it reads the same in every case."""
    frames = _FRAME.findall(error["traceback"])
    if not frames or not frames[-1][0].startswith("ray/rllib/connectors/"):
        return None
    (file, line, method), recipe = frames[-1], plan().recipe
    found = _failure_of_training(probes, recipe)
    if not (found and latest_error(probes, found)):
        return None
    if found.details["raised at"] != judge_error(error).details["raised at"]:
        return None
    if _failure_of_training(probes, merged(recipe, {"own": {"without": file.replace("/", ".")}})):
        return found
    return replace(
        found,
        cause=f"Confirmed: RLlib's own connector fails at {file}.py:{line}. The setup trains "
        "without it.",
        fix=f"If its arguments are right, the fault is RLlib's: override {method}() in a "
        "subclass, or use a connector of your own.",
    )
