"""Explains the errors of Stable-Baselines3 whose own words name no cause."""

from collections.abc import Callable
from dataclasses import replace

from rlconform.core.raised import judge_error
from rlconform.core.verdict import Judgement
from rlconform.libraries.setups import Plan
from rlconform.probe.protocol import Raised
from rlconform.target.pool import ProbePool


def explain_error(probes: ProbePool, error: Raised, plan: Callable[[], Plan]) -> Judgement | None:
    is_loading = error["file"].startswith("torch/optim/") and "set_parameters" in error["traceback"]
    if not (is_loading and error["type"] == "ValueError"):
        return None
    return replace(
        judge_error(error),
        cause="The saved optimizer holds other weights than the one that load() builds.",
        fix="Make your optimizer in _setup_model(), which load() calls too, or name its class in "
        "policy_kwargs.",
    )
