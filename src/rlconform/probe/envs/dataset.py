"""Random play, as data for the offline algorithms."""

from __future__ import annotations

from typing import Any

import numpy as np

from .gym_api import OLD_GYM
from .probe_environments import play_episode
from .spaces import draw

_EPISODES = 8


def play(env: Any) -> list[dict[str, Any]]:
    """The same episodes on every call."""
    rng, episodes = np.random.RandomState(0), []
    for number in range(_EPISODES):
        if OLD_GYM:
            env.seed(number)
        start = env.reset() if OLD_GYM else env.reset(seed=number)[0]
        episodes.append(play_episode(env, number, start, lambda: draw(env.action_space, rng)))
    return episodes
