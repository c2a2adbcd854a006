"""Chooses the hash seed of each plain run.

Counting up would not do: a set of two names has the same order in two such runs half the time.
"""

import itertools
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from rlconform.questions.reproducibility.hash_order import names_in_sets
from rlconform.questions.reproducibility.runs import CommandRun
from rlconform.questions.reproducibility.suspects import users_sources
from rlconform.target.hash_seeds import reordering_seed


def seed_that_reorders(runs: Sequence[CommandRun]) -> str | None:
    """A hash seed that reorders a set of names whose order was the same in all these runs."""
    if not runs or not (names := names_in_sets(users_sources(runs[-1]))):
        return None
    seed = reordering_seed(_interpreter(runs[-1]), names, [int(run.hash_seed) for run in runs])
    return str(seed) if seed else None


def unused_seed(runs: Sequence[CommandRun]) -> str:
    used = {run.hash_seed for run in runs}
    return next(seed for seed in map(str, itertools.count(len(runs) + 1)) if seed not in used)


def _interpreter(run: CommandRun) -> Path:
    """The run's interpreter, or ours if that one is gone or is a program that embeds Python."""
    named = Path(run.notes("python")[""].text)
    return (
        named if named.name.startswith("python") and shutil.which(named) else Path(sys.executable)
    )
