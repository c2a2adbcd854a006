"""Runs in the target interpreter. It takes and returns what JSON can hold, and judges nothing."""

from __future__ import annotations

import gymnasium


def sample_actions(seed_the_space: bool) -> dict[str, list[int]]:
    env = gymnasium.make("CartPole-v1")
    env.reset(seed=1)
    if seed_the_space:
        env.action_space.seed(1)
    return {"actions": [int(env.action_space.sample()) for _ in range(64)]}
