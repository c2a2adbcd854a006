"""What a part of the audit tells the driver."""

from __future__ import annotations

import json
import threading
from typing import Any

from ..tracer import plan
from ..tracer.frames import callers, module_of, place, whose


def tell(topic: str, **fields: Any) -> None:
    """Any process of the run may call this. The driver reads the fields with `Facts.of(topic)`."""
    told = {"topic": topic, "process": plan.process_id(), **fields}
    plan.append("facts", json.dumps(told) + "\n")


def where() -> dict[str, Any]:
    """The user's nearest line, and the line of a library other than torch that it has called."""
    inside = None
    for frame in callers():
        if whose(frame) == "user":
            return {**place(frame)._asdict(), "inside": inside}
        if not inside and whose(frame) == "library" and not module_of(frame).startswith("torch."):
            inside = place(frame)
    return {"file": None, "line": None, "inside": inside}


def progress(updates: int = 0, environment_steps: int = 0) -> None:
    """This process's counts so far. A run that tells nothing for long is taken to hang."""
    tell("progress", updates=updates, environment_steps=environment_steps)


def finish() -> None:
    """Has the driver end the run with all its processes. This never returns."""
    tell("finished")
    threading.Event().wait()
