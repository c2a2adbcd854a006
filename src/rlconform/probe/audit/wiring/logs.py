"""Reports each number that is logged or printed under a name like that of a return."""

from __future__ import annotations

import collections
import contextlib
import re
import sys
import time
from typing import Any

from ...tracer.frames import user_caller
from ...tracer.hooks import patch
from .. import facts
from ..facts import where
from .events import Counts, emit, on

_RETURN = re.compile(r"(?i)return|rew|score")
#: A name and its number, as in `episodic_return=[22.]` or `Last reward: 22.00`.
_PRINTED = re.compile(
    r"([A-Za-z][A-Za-z_/ ]*?) *[:= ] *(?:tensor\(|array\()?\[? *(-?\d+(?:\.(\d*))?)(?![\d.]*[e%/])"
)
_MOST_VALUES = 200
_counts: collections.Counter[str] = collections.Counter()


@on("logged")
def _logged(tag: Any, value: Any, rounding: float = 0.0, line: str = "") -> None:
    if isinstance(tag, str) and _RETURN.search(tag) and _counts[tag] < _MOST_VALUES:
        with contextlib.suppress(TypeError, ValueError, RuntimeError):
            number = float(value.item() if hasattr(value, "item") else value)
            _counts[tag] += 1
            when = {"time": time.time(), "stepped_at": Counts.stepped_at}
            fact = {"tag": tag, "value": number, "rounding": rounding, "printed": line}
            facts.tell("logged", at=where(), **when, **fact)


def _scalar(real: Any, writer: Any, *args: Any, **kwargs: Any) -> Any:
    given = {**dict(zip(("tag", "value"), args)), **kwargs}
    emit(
        "logged", given.get("tag", given.get("key")), given.get("value", given.get("scalar_value"))
    )
    return real(writer, *args, **kwargs)


def _table(real: Any, run: Any, *args: Any, **kwargs: Any) -> Any:
    table = args[0] if args else kwargs.get("data")
    for tag, value in table.items() if isinstance(table, dict) else ():
        emit("logged", tag, value)
    return real(run, *args, **kwargs)


def _watch_output(stream: Any) -> None:
    """At the stream, since numba and TorchScript would not know a replaced `print`."""
    real, unfinished = stream.write, ""

    def write(text: str) -> int:
        nonlocal unfinished
        if Counts.stepped_at and isinstance(text, str) and user_caller():
            *lines, unfinished = re.split(r"[\r\n]", (unfinished + text)[-500:])
            for line in lines:
                for name, number, decimals in _PRINTED.findall(line):
                    emit("logged", name.strip(), number, 10.0 ** -len(decimals), line)
        return real(text)

    stream.write = write


def install() -> None:
    patch("torch.utils.tensorboard.writer", "SummaryWriter.add_scalar", _scalar)
    patch("tensorboardX.writer", "SummaryWriter.add_scalar", _scalar)
    patch("stable_baselines3.common.logger", "Logger.record", _scalar)
    patch("wandb.sdk.wandb_run", "Run.log", _table)
    if sys.stdout is not None:
        _watch_output(sys.stdout)
