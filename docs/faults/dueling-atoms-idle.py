"""With num_atoms, DQN's dueling value stream has no effect (cell default)."""

import gymnasium as gym
import torch
from ray.rllib.algorithms.dqn import DQNConfig

env = gym.make("CartPole-v1")
module = (
    DQNConfig()
    .training(num_atoms=5, dueling=True)
    .build_learner(spaces={"default_policy": (env.observation_space, env.action_space)})
    .module["default_policy"]
)
batch = {"obs": torch.ones(1, 4)}
before = module.compute_q_values(batch)["qf_preds"]
for weight in module.vf.parameters():
    weight.data += 0.01
print(
    "the values change by",
    f"{(module.compute_q_values(batch)['qf_preds'] - before).abs().max():.4f}",
)
