"""With tau below 1, a target network starts with weights of its own (cell ray26)."""

import torch
from ray.rllib.algorithms.sac import SACConfig

policy = SACConfig().environment("Pendulum-v1").framework("torch").build().get_policy()
pairs = zip(policy.model.q_net.parameters(), policy.target_model.q_net.parameters())
print("the target critic starts equal to its source:", all(torch.equal(*pair) for pair in pairs))
