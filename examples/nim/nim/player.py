"""A policy that gives illegal moves no probability."""

from __future__ import annotations

from typing import Any

from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.torch import TorchRLModule
from torch import nn


class Player(TorchRLModule, ValueFunctionAPI):
    def setup(self) -> None:
        heaps, width = self.observation_space["heaps"].shape[0], self.model_config["width"]
        self.body = nn.Sequential(nn.Linear(heaps, width), nn.Tanh())
        self.moves, self.value = nn.Linear(width, int(self.action_space.n)), nn.Linear(width, 1)

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        seen = batch[Columns.OBS]
        logits = self.moves(self.body(seen["heaps"]))
        return {Columns.ACTION_DIST_INPUTS: logits.masked_fill(seen["action_mask"] == 0, -1e9)}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Any:
        return self.value(self.body(batch[Columns.OBS]["heaps"])).squeeze(-1)
