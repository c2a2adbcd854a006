"""Steps a vector environment as the manual says for its autoreset mode, and keeps what it gives."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..envs.numbered import mapped

COPIES = 3
_TURNS = 18


class Given(NamedTuple):
    """What one copy gave in one call of `step`."""

    observation: Any
    action: Any
    reward: float
    following: Any
    terminated: bool
    truncated: bool
    info: dict[str, Any]
    #: By the manual, this call only resets the copy.
    resets: bool


def _own_info(infos: Any, copy: int) -> dict[str, Any]:
    """One copy's part of a vector environment's infos. A key `_x` says which copies have `x`."""
    if isinstance(infos, list):
        return infos[copy]
    return {
        key: _own_info(value, copy) if isinstance(value, dict) else value[copy]
        for key, value in infos.items()
        if not key.startswith("_") and infos.get(f"_{key}", [True] * COPIES)[copy]
    }


def play(env: Any, autoreset: str, restarts: bool) -> list[list[Given]]:
    """By call and copy. Nothing is read before the end, so an array that is written again shows.

    With `restarts` it once resets all copies, just after an episode has ended.
    """
    observations, calls, ended = env.reset(seed=0)[0], [], np.zeros(COPIES, bool)
    for turn in range(_TURNS):
        actions = (np.arange(COPIES) + turn) % env.single_action_space.n
        outcome = env.step(actions)
        calls.append((observations, actions, outcome, ended & (autoreset == "next_step")))
        observations, ended = outcome[0], outcome[2] | outcome[3]
        if restarts and turn > _TURNS // 2 and ended.any():
            observations, ended, restarts = env.reset()[0], np.zeros(COPIES, bool), False
        elif autoreset == "disabled" and ended.any():
            observations = env.reset(options={"reset_mask": ended.copy()})[0]
    return [[_given(copy, *call) for copy in range(COPIES)] for call in calls]


def _given(copy: int, observations: Any, actions: Any, outcome: Any, resets: Any) -> Given:
    following, rewards, terminated, truncated, infos = outcome
    observation, following = (mapped(lambda part: part[copy], o) for o in (observations, following))
    info = _own_info(infos, copy)
    if "final_info" in info:
        following = info.get("final_obs", info.get("final_observation"))
        info = {**info, **info["final_info"]}
    flags = bool(terminated[copy]), bool(truncated[copy])
    return Given(observation, actions[copy], rewards[copy], following, *flags, info, resets[copy])
