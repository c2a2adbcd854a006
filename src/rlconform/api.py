"""rlconform for use in your own tests."""

import os
from collections.abc import Mapping, Sequence

from rlconform.core.errors import InputError
from rlconform.core.verdict import Judgement, Verdict, conclude, not_run
from rlconform.libraries.agents import AgentLibrary
from rlconform.libraries.interface import Library
from rlconform.questions.reproducibility.causes import Cause
from rlconform.questions.reproducibility.outcome import Reproduction
from rlconform.questions.reproducibility.runs import Request
from rlconform.questions.reproducibility.search import reproduce
from rlconform.target.pool import Job

__all__ = [
    "AgentLibrary",
    "Cause",
    "InputError",
    "Job",
    "Judgement",
    "Library",
    "Reproduction",
    "Verdict",
    "check_reproducible",
    "conclude",
    "not_run",
]


def check_reproducible(
    command: Sequence[str | os.PathLike[str]],
    *,
    runs: int = 2,
    steps: int | None = None,
    timeout: float | None = None,
    compare: Sequence[str] = (),
    vary_threads: bool = False,
    contain: bool = False,
    env: Mapping[str, str] | None = None,
    own: Sequence[str] = (),
) -> Reproduction:
    """What `rlconform repro` does. Raises InputError where that would exit with status 2."""
    if isinstance(command, str):
        raise InputError("give the command as a list of words; no shell splits it")
    if isinstance(own, str):
        raise InputError("give `own` as a list of package names")
    words = [os.fspath(word) for word in command]
    return reproduce(
        Request(words, runs, steps, timeout, compare, vary_threads, contain, env or {}, own=own)
    )
