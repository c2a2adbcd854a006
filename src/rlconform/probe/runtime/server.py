"""Answers requests, a line of JSON each, until its input closes."""

from __future__ import annotations

import importlib
import json
import os
from typing import Any

from . import state
from .exceptions import Missing, describe
from .state import CleanSlate


def operation_named(name: str) -> Any:
    module, _, function = name.rpartition(".")
    return getattr(importlib.import_module(f"{__package__}.{module}"), function)


def answer(operation: str, arguments: dict[str, Any]) -> dict[str, Any]:
    slate = CleanSlate()
    reply: dict[str, Any]
    try:
        run = operation_named(operation)
        with slate:
            reply = {"facts": run(**arguments)}
    except Missing as missing:
        reply = {"missing": {"name": missing.name, "reason": str(missing), "fix": missing.fix}}
    except (Exception, SystemExit) as error:
        reply = {"error": describe(error)}
    return {**reply, "spent": slate.spent()}


def serve() -> None:
    # The libraries and their child processes get the log, and cannot touch our two pipes.
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    state.serving = True
    for line in requests:
        reply = json.dumps({"rlconform": answer(**json.loads(line))})
        replies.write(f"\n{reply}\n")
        replies.flush()


if __name__ == "__main__":
    serve()
