"""Which twin this process belongs to, and the log of steps that a twin's processes share."""

from __future__ import annotations

import json
import os
import struct
from types import SimpleNamespace
from typing import Any

from ...tracer import plan

_VARIABLE = "RLCONFORM_TWIN"
#: One step: the environment's number, its count of steps, and the action as a number.
_STEP = struct.Struct("3d")
#: The fields of the driver's `Twin`, and its `name`. It is empty until the process joins a twin.
settings: Any = SimpleNamespace(**json.loads(os.environ.get(_VARIABLE, "{}")))
_log: int | None = None


def joined() -> bool:
    return bool(vars(settings))


def join(text: str) -> None:
    os.environ[_VARIABLE] = text
    vars(settings).update(json.loads(text))


def path(ending: str) -> str:
    return f"{plan.FOLDER}/{settings.name}.{ending}"


def _open_log() -> int:
    global _log
    if _log is None:
        _log = os.open(
            path("steps"), os.O_RDWR | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
        )
    return _log


def log_step(environment: int, step: int, action: float) -> None:
    os.write(_open_log(), _STEP.pack(environment, step, action))


def total_steps() -> int:
    """The steps of all environments, in all processes."""
    return os.fstat(_open_log()).st_size // _STEP.size


def latest_step() -> int:
    """The step count of the environment that stepped last: before an update, the trained one."""
    if not (total := total_steps()):
        return 0
    os.lseek(_open_log(), (total - 1) * _STEP.size, os.SEEK_SET)
    return int(_STEP.unpack(os.read(_open_log(), _STEP.size))[1])
