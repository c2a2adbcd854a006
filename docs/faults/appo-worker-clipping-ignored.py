"""APPO ignores target_worker_clipping (cell default)."""

import gymnasium as gym
import torch
from ray.rllib.algorithms.appo import APPOConfig

env = gym.make("CartPole-v1")
batch = {
    "obs": torch.ones(2, 4),
    "actions": torch.zeros(2),
    "action_logp": torch.full((2,), -0.05),  # about 1.9 times the target policy's probability
    "rewards": torch.full((2,), -1.0),
    "terminateds": torch.ones(2),
    "loss_mask": torch.ones(2),
}
for limit in (2.0, 0.1):
    torch.manual_seed(0)
    config = (
        APPOConfig().env_runners(rollout_fragment_length=2).training(target_worker_clipping=limit)
    )
    learner = config.learners(num_learners=0).build_learner(
        spaces={"default_policy": (env.observation_space, env.action_space)}
    )
    outputs = learner.module["default_policy"].forward_train(batch)
    loss = learner.compute_loss_for_module(
        module_id="default_policy", config=config, batch=batch, fwd_out=outputs
    )
    print(f"with a limit of {limit} the loss is {loss.item():.6f}")
