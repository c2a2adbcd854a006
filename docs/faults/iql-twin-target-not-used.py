"""IQL's second target critic has the trained critic's head (cell ray249)."""

import gymnasium as gym
import torch
from ray.rllib.algorithms.iql import IQLConfig

env = gym.make("Pendulum-v1")
module = (
    IQLConfig()
    .build_learner(spaces={"default_policy": (env.observation_space, env.action_space)})
    .module["default_policy"]
)
calls = []
module.target_qf_twin.register_forward_hook(lambda *_: calls.append(1))
module.qf_twin.register_forward_hook(lambda *_: calls.append(0))
module.forward_train(
    {"obs": torch.zeros(1, 3), "new_obs": torch.ones(1, 3), "actions": torch.zeros(1, 1)}
)
print("the target head is called", sum(calls), "times, and should be twice")
