"""The game. Whoever takes the last stone wins, and an illegal move is an error."""

from __future__ import annotations

from typing import Any

import gymnasium as gym
import numpy as np
from ray.rllib.env.multi_agent_env import MultiAgentEnv

PLAYERS = ["first", "second"]
MOST_TAKEN = 3


class Nim(MultiAgentEnv):
    """An action is a heap, and how many stones to take from it."""

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        self.heaps, self.stones = config["heaps"], config["stones"]
        self.agents = self.possible_agents = list(PLAYERS)
        moves = self.heaps * MOST_TAKEN
        seen = gym.spaces.Dict(
            action_mask=gym.spaces.Box(0, 1, (moves,), np.int8),
            heaps=gym.spaces.Box(0, 1, (self.heaps,), np.float32),
        )
        self.observation_spaces = dict.fromkeys(PLAYERS, seen)
        self.action_spaces = dict.fromkeys(PLAYERS, gym.spaces.Discrete(moves))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        super().reset(seed=seed)
        self.left = self.np_random.integers(MOST_TAKEN + 1, self.stones + 1, self.heaps)
        self.player, self.other = PLAYERS
        return {self.player: self._observation()}, {}

    def step(self, actions: dict[str, int]) -> tuple[Any, Any, Any, Any, Any]:
        heap, more = divmod(int(actions[self.player]), MOST_TAKEN)
        if more >= self.left[heap]:
            raise ValueError(f"heap {heap} has no {more + 1} stones")
        self.left[heap] -= more + 1
        over = not self.left.any()
        rewards = {self.player: 1.0, self.other: -1.0} if over else {}
        self.player, self.other = self.other, self.player
        shown = {player: self._observation() for player in (PLAYERS if over else [self.player])}
        return shown, rewards, {"__all__": over}, {"__all__": False}, {}

    def _observation(self) -> dict[str, Any]:
        legal = np.arange(MOST_TAKEN) < self.left[:, None]
        heaps = (self.left / self.stones).astype(np.float32)
        return {"action_mask": legal.ravel().astype(np.int8), "heaps": heaps}
