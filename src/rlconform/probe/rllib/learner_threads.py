"""RLlib's learner threads, which outlive their algorithm."""

from __future__ import annotations

import threading

from ..runtime.threads import raise_in


def learner_threads() -> list[threading.Thread]:
    return [t for t in threading.enumerate() if type(t).__module__.startswith("ray.rllib")]


def end_all() -> None:
    """One that polls an empty buffer never looks at its flag, and would slow every later case."""
    for thread in learner_threads():
        if thread.ident and not hasattr(thread, "_rlconform_ended"):
            vars(thread).update(stopped=True, _rlconform_ended=True)
            raise_in(thread.ident, SystemExit)
