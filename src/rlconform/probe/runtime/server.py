"""Answers requests, a line of JSON each, until its input closes."""

from __future__ import annotations

import functools
import importlib
import json
import os
from typing import Any, Mapping

# Importing a module of the protocol adds its operations to FUNCTIONS.
from ..protocol import FUNCTIONS, Reply, checkpoints, exact, learning, scripted  # noqa: F401
from . import devices, shortcuts, state
from .exceptions import Missing, describe
from .library import call_backend
from .named import find


def operation_named(name: str) -> Any:
    """One of ours, or a team's own as `FILE.py:FUNCTION`."""
    if name not in FUNCTIONS:
        return find(name)
    module, _, function = FUNCTIONS[name].partition(":")
    if module == "Backend":
        return functools.partial(call_backend, function)
    return getattr(importlib.import_module(f"..{module}", __package__), function)


def run_on_its_device(operation: str, arguments: Mapping[str, Any]) -> Any:
    """The facts say where the weights were, unless the operation has said so itself."""
    run = operation_named(operation)
    device = devices.asked_for(arguments) if operation in FUNCTIONS else "cpu"
    if device == "cpu" or (device == "cuda" and "device" in arguments):
        return run(**arguments)  # given a `device`, it sets up CUDA itself, with torch's defaults
    with devices.using(device) as places:
        facts = run(**arguments)
    return {"asked_device": device, "weights_on": sorted(places), **facts}


def answer(operation: str, arguments: Mapping[str, object]) -> Reply:
    try:
        operation_named(operation)  # `clean_slate` must not undo what importing it changes
        with state.clean_slate():
            reply = Reply(facts=run_on_its_device(operation, arguments))
    except Missing as missing:
        reply = Reply(missing={"name": missing.name, "reason": str(missing), "fix": missing.fix})
    except (Exception, SystemExit) as error:
        reply = Reply(error=describe(error))
    reply["spent"] = state.is_spent() or devices.cuda_is_broken()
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
