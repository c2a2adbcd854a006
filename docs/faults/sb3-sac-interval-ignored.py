"""SAC ignores target_update_interval with one gradient step at a time (cell sb3-newest)."""

import torch
from stable_baselines3 import SAC

model = SAC("MlpPolicy", "Pendulum-v1", target_update_interval=100, learning_starts=8).learn(8)
target, moves = next(model.critic_target.parameters()), 0
for _ in range(10):
    before = target.clone()
    model.learn(1, reset_num_timesteps=False)
    moves += not torch.equal(before, target)
print("in 10 gradient steps the target moved", moves, "times, and should once at most")
