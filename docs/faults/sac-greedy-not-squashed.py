"""SAC's action without exploration is its mean before tanh (cell default)."""

import gymnasium as gym
import torch
from ray.rllib.algorithms.sac import SACConfig

env = gym.make("Pendulum-v1")
module = (
    SACConfig()
    .build_learner(spaces={"default_policy": (env.observation_space, env.action_space)})
    .module["default_policy"]
)
policy = module.get_inference_action_dist_cls().from_logits(torch.tensor([[0.9, -20.0]]))
sampled, greedy = policy.sample().item(), policy.to_deterministic().sample().item()
print(f"with no spread it samples {sampled:.2f}, but its greedy action is {greedy:.2f}")
