"""DDPG and TD3 on torch ignore l2_reg (cell ray26)."""

from ray.rllib.algorithms.ddpg import DDPGConfig

config = DDPGConfig().environment("Pendulum-v1").framework("torch").training(l2_reg=1e6)
algorithm = config.build()
policy = algorithm.get_policy()
policy.compute_gradients(algorithm.workers.local_worker().sample()["default_policy"])
weight = policy.model.policy_variables()[0]
wanted = config.l2_reg * weight.norm()
print(f"the gradient's norm is {weight.grad.norm():.2g}, and should be about {wanted:.2g}")
