"""Why a trial has no event file."""

import os
from dataclasses import dataclass

from rlconform.probe.protocol import Loggers

_SWITCH = "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS"
_REASONS = {
    "needs-torch": (
        "this Tune adds its TensorBoard logger only where torch can be imported, as Ray 1.5 does",
        "Pass callbacks=[ray.tune.logger.TBXLoggerCallback()] to tune.run, or upgrade to Ray 1.6.",
    ),
    "no-tensorboardx": (
        "tensorboardX is missing or does not import",
        "pip install --upgrade tensorboardX",
    ),
    "switched-off": (f"{_SWITCH}=1 switches Tune's loggers off", f"Unset {_SWITCH}."),
    "train-logs-nothing": (
        "algo.train() writes no logs on this Ray",
        "Train through ray.tune.Tuner.",
    ),
}


@dataclass(frozen=True)
class Reason:
    kind: str
    message: str
    fix: str
    #: True where an inspected environment shows it; otherwise it is only possible.
    shown: bool


def reasons(loggers: Loggers | None, *, has_results: bool) -> list[Reason]:
    """`loggers` is None where no environment was named."""
    found: dict[str, str] = {}
    if loggers is not None:
        if loggers["tensorboardx_error"]:
            found["no-tensorboardx"] = f" ({loggers['tensorboardx_error']})"
        elif loggers["tune_logs"] is False and loggers["tune_logs_with_torch"]:
            found["needs-torch"] = ""
        if os.environ.get(_SWITCH) == "1":
            found["switched-off"] = ""
        if loggers["train_logs"] is False and not has_results:
            found["train-logs-nothing"] = ""
    # Whether the loggers were switched off for a past run cannot be seen afterwards.
    possible = [] if found else list(_REASONS) if loggers is None else ["switched-off"]
    if has_results:
        possible = [kind for kind in possible if kind != "train-logs-nothing"]
    return [
        Reason(kind, _REASONS[kind][0] + found.get(kind, ""), _REASONS[kind][1], kind in found)
        for kind in [*found, *possible]
    ]
