"""rlconform for use in your own tests."""

import os
from collections.abc import Mapping, Sequence

from rlconform.core.errors import InputError
from rlconform.core.verdict import Judgement, Verdict, conclude, not_run
from rlconform.libraries.agents import AgentLibrary
from rlconform.libraries.interface import Library
from rlconform.questions.audit.audit import audit
from rlconform.questions.audit.outcome import Audit, Finding
from rlconform.questions.reproducibility.causes import Cause
from rlconform.questions.reproducibility.outcome import Reproduction
from rlconform.questions.reproducibility.runs import Request
from rlconform.questions.reproducibility.search import reproduce
from rlconform.target.pool import Job

__all__ = [
    "AgentLibrary",
    "Audit",
    "Cause",
    "Finding",
    "InputError",
    "Job",
    "Judgement",
    "Library",
    "Reproduction",
    "Verdict",
    "check_reproducible",
    "check_sound",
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
    words, own = _words(command), _names(own, "own", "package names")
    return reproduce(
        Request(words, runs, steps, timeout, compare, vary_threads, contain, env or {}, own=own)
    )


def check_sound(
    command: Sequence[str | os.PathLike[str]],
    *,
    allow: Sequence[str] = (),
    steps: int | None = None,
    timeout: float | None = None,
    contain: bool = False,
    env: Mapping[str, str] | None = None,
    own: Sequence[str] = (),
) -> Audit:
    """What `rlconform audit` does. Raises InputError where that would exit with status 2."""
    words, own = _words(command), _names(own, "own", "package names")
    request = Request(words, steps=steps, timeout=timeout, contain=contain, env=env or {}, own=own)
    found = audit(request, _names(allow, "allow", "kinds of finding"))
    if found.verdict == "no-evidence":
        raise InputError(str(found))
    return found


def _words(command: Sequence[str | os.PathLike[str]]) -> list[str]:
    if isinstance(command, str):
        raise InputError("give the command as a list of words; no shell splits it")
    return [os.fspath(word) for word in command]


def _names(names: Sequence[str], argument: str, what: str) -> Sequence[str]:
    if isinstance(names, str):
        raise InputError(f"give `{argument}` as a list of {what}")
    return names
