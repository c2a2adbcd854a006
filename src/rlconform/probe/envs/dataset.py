"""Random play, as data for the offline algorithms."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from .gym_api import OLD_GYM
from .spaces import draw

_EPISODES = 8


def play_episode(env: Any, number: int, start: Any, choose: Callable[[], Any]) -> dict[str, Any]:
    """One episode from the observation `start`, as RLlib's columns."""
    rows: list[dict[str, Any]] = []
    while not (rows and rows[-1]["terminateds"]):
        observation, action = rows[-1]["new_obs"] if rows else start, choose()
        following, reward, *ended, _ = env.step(action)
        row = {"eps_id": number, "t": len(rows), "obs": observation, "actions": action}
        rows.append({**row, "rewards": float(reward), "new_obs": following})
        rows[-1].update(terminateds=any(ended), truncateds=False)
    return {column: np.array([row[column] for row in rows]) for column in rows[0]}


def play(env: Any) -> list[dict[str, Any]]:
    """The same episodes on every call."""
    rng, episodes = np.random.RandomState(0), []
    for number in range(_EPISODES):
        if OLD_GYM:
            env.seed(number)
        start = env.reset() if OLD_GYM else env.reset(seed=number)[0]
        episodes.append(play_episode(env, number, start, lambda: draw(env.action_space, rng)))
    return episodes
