"""What RLlib and Tune should log."""

from rlconform.core.verdict import Judgement
from rlconform.libraries.rows import NUMBER_KINDS, Logging, ReportedNumber
from rlconform.probe.protocol import LOG_NUMBER, Recipe
from rlconform.questions.events.checks import TUNE_PREFIX
from rlconform.questions.events.jobs import judge_algorithm, judge_number
from rlconform.target.pool import ProbePool

__all__ = ["NUMBERS", "WAYS", "judge_algorithm", "judge_number_type", "logging"]

WAYS = {"tune": "Tune", "train": "algo.train()"}
NUMBERS = {
    kind: ReportedNumber(kind, "Tune", LOG_NUMBER, TUNE_PREFIX, ("ray", "tensorboardX"))
    for kind in NUMBER_KINDS
}


def logging(recipe: Recipe, via: str) -> Logging:
    evaluates = recipe["evaluation"].get("evaluation_interval")
    return Logging(via, WAYS[via], TUNE_PREFIX, {"evaluation/": ""} if evaluates else {})


def judge_number_type(lab: ProbePool, kind: str) -> Judgement:
    return judge_number(lab, NUMBERS[kind])
