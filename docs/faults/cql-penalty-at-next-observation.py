"""CQL's penalty values the next actions at the next observation (cell default)."""

import gymnasium as gym
import torch
from ray.rllib.algorithms.cql import CQLConfig

env = gym.make("Pendulum-v1")
module = (
    CQLConfig()
    .training(lr=None, num_actions=2)
    .build_learner(spaces={"default_policy": (env.observation_space, env.action_space)})
    .module["default_policy"]
)
now, then = torch.zeros(1, 3), torch.ones(1, 3)
module.qf_encoder.register_forward_pre_hook(
    lambda _, given: print("the critic is asked at", given[0]["obs"][0, :3])
)
module.forward_train({"obs": now, "new_obs": then, "actions": torch.zeros(1, 1)})
print("The penalty is a sum over actions at one observation, so all should be at zeros.")
