"""PG and SimpleQ on torch ignore grad_clip (cell ray26)."""

import torch
from ray.rllib.algorithms.pg import PGConfig

config = PGConfig().environment("CartPole-v1").framework("torch").training(grad_clip=1e-6)
algorithm = config.build()
algorithm.train()
gradients = [
    w.grad.flatten() for w in algorithm.get_policy().model.parameters() if w.grad is not None
]
print(f"the gradient's norm is {torch.cat(gradients).norm():.2g}, and should be at most 1e-06")
