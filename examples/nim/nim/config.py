"""The config that the team trains with, and that rlconform checks."""

from __future__ import annotations

from typing import Any

from ray import tune
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec

from rlconform.remedies import apply_remedies

from .game import Nim
from .player import Player

tune.register_env("nim", Nim)


def policy_of(agent: str, *args: Any, **kwargs: Any) -> str:
    return "learner" if agent == "first" else "rival"


def make_config() -> PPOConfig:
    config = (
        PPOConfig()
        .environment("nim", env_config={"heaps": 3, "stones": 7})
        .env_runners(num_env_runners=0, num_envs_per_env_runner=16)
        .training(train_batch_size_per_learner=8192, minibatch_size=512, num_epochs=8, lr=1e-3)
        .rl_module(rl_module_spec=RLModuleSpec(module_class=Player, model_config={"width": 64}))
        .multi_agent(
            policies=["learner", "rival"],
            policy_mapping_fn=policy_of,
            policies_to_train=["learner"],
        )
    )
    return apply_remedies(config)  # or a restore resets the KL coefficient, for one
