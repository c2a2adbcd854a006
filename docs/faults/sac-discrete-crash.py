"""SAC crashes on a Discrete action space (cell ray240)."""

from ray.rllib.algorithms.sac import SACConfig

SACConfig().environment("CartPole-v1").build()
