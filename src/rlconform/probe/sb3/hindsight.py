"""What a model with hindsight experience replay (HER) needs beyond other models."""

from __future__ import annotations

from typing import Any

import numpy as np
from stable_baselines3.her import HerReplayBuffer

from ..envs.gym_api import gym
from ..protocol import Settings

NO_BUFFER = (
    "its HerReplayBuffer, which model.save leaves out. HER samples only finished episodes, so a "
    "resumed training fails if it updates before one has ended. Put the buffer's file beside it: "
    "model.save_replay_buffer writes one, as does save_replay_buffer=True in CheckpointCallback"
)


def is_used(attributes: Settings) -> bool:
    kind = attributes.get("replay_buffer_class")
    return isinstance(kind, type) and issubclass(kind, HerReplayBuffer)


class WithGoals(gym.Wrapper):
    """Gives an environment that stands in for the user's the method that HER calls."""

    def compute_reward(self, achieved: Any, desired: Any, info: Any) -> Any:
        distances = np.abs(np.subtract(achieved, desired, dtype=np.float32))
        return -distances.reshape(len(distances), -1).mean(1)
