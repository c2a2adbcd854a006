"""A2C and PPO ignore an unknown key of net_arch with no warning (cell sb3-newest)."""

from stable_baselines3 import PPO

model = PPO("MlpPolicy", "CartPole-v1", policy_kwargs={"net_arch": {"pi": [64], "qf": [64]}})
print("the critic's hidden layers:", list(model.policy.mlp_extractor.value_net))
