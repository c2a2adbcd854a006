"""A checkpoint leaves out VecNormalize's statistics with no warning (cell sb3-newest)."""

import tempfile

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

model = PPO("MlpPolicy", VecNormalize(make_vec_env("CartPole-v1")), n_steps=64).learn(64)
model.save(file := f"{tempfile.mkdtemp()}/model.zip")
restored = PPO.load(file, VecNormalize(make_vec_env("CartPole-v1")))
print("variance saved:", model.env.obs_rms.var, "restored:", restored.env.obs_rms.var)
