"""Answers requests, a line of JSON each, until its input closes."""

from __future__ import annotations

import importlib
import json
import os
from typing import Any, Mapping

from ..protocol import FUNCTIONS, Reply, checkpoints, learning  # noqa: F401  (they add operations)
from . import shortcuts, state
from .exceptions import Missing, describe
from .named import find
from .state import CleanSlate


def operation_named(name: str) -> Any:
    """One of ours, or a team's own as `FILE.py:FUNCTION`."""
    if name not in FUNCTIONS:
        return find(name)
    module, _, function = FUNCTIONS[name].partition(":")
    return getattr(importlib.import_module(f"..{module}", __package__), function)


def answer(operation: str, arguments: Mapping[str, object]) -> Reply:
    slate, reply = CleanSlate(), Reply()
    try:
        run = operation_named(operation)
        with slate:
            reply["facts"] = run(**arguments)
    except Missing as missing:
        reply = Reply(missing={"name": missing.name, "reason": str(missing), "fix": missing.fix})
    except (Exception, SystemExit) as error:
        reply = Reply(error=describe(error))
    reply["spent"] = slate.spent()
    return reply


def serve() -> None:
    # The libraries and their child processes get the log, and cannot touch our two pipes.
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    state.serving = True
    shortcuts.take()
    for line in requests:
        reply = json.dumps({"rlconform": answer(**json.loads(line))})
        replies.write(f"\n{reply}\n")
        replies.flush()


if __name__ == "__main__":
    serve()
