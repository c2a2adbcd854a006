"""NormalizeReward divides a reward by the spread of the discounted returns so far."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from ..envs.numbered import Step
from ..observe.exact.explaining import explain
from ..observe.exact.preprocessing import Moments
from ..observe.exact.tally import Tally, error_of, matches
from .wrappers import GAMMA

_EARLY = "the return is cleared just before a terminated episode's last reward"
_RUNS_ON = "the return runs on into the next episode"
_COUNTS_RESETS = "the step that only resets a copy is counted"
_CLEARS_ALL = "the reset of one copy clears the returns of all"
#: For each call, the step of each copy that shares the statistics. None where it is only reset.
Calls = Sequence[Sequence["Step | None"]]


def _scaled(calls: Calls, mistakes: Sequence[str]) -> Any:
    moments, returns, scaled = Moments(), np.zeros(len(calls[0])), []
    for steps in calls:
        counted = np.array([bool(step) or _COUNTS_RESETS in mistakes for step in steps])
        rewards = np.array([step.reward if step else 0 for step in steps])
        kept = [not (step and step.terminated and _EARLY in mistakes) for step in steps]
        returns = np.where(counted, GAMMA * returns * kept + rewards, returns)
        if counted.any():
            moments.add(returns[counted])
        scaled.append(moments.scaled(rewards))
        ended = np.array([bool(step and step.ended) for step in steps])
        returns = returns * (not (ended.any() and _CLEARS_ALL in mistakes))
        returns = returns * (1 if _RUNS_ON in mistakes else ~ended)
    return np.array(scaled)


def compare_rewards(calls: Calls, found: Any, tally: Tally) -> None:
    def error(mistakes: Sequence[str]) -> float:
        return max(map(error_of, found, _scaled(calls, mistakes)))

    def differ(mistakes: Sequence[str], name: str) -> None:
        right = _scaled(calls, mistakes)
        at = next(n for n in range(len(calls)) if not matches(found[n], right[n]))
        tally.mismatch("normalised reward", f"call {at + 1}", found[at], right[at], name)

    usual = [_EARLY, _RUNS_ON, _COUNTS_RESETS, _CLEARS_ALL]
    mistakes, unexplained = explain([error], usual, most=len(usual))
    for mistake in mistakes:
        differ((), mistake)
    if unexplained:
        differ(mistakes, "")
    elif not mistakes:
        tally.match("normalised reward", error(()))
