"""No policy can be loaded from its own file (cell sb3-2023)."""

import tempfile

from stable_baselines3 import PPO

policy = PPO("MlpPolicy", "CartPole-v1").policy
policy.save(file := f"{tempfile.mkdtemp()}/policy.pt")
type(policy).load(file)
