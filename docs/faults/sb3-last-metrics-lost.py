"""The metrics of the last updates never reach TensorBoard (cell sb3-newest)."""

import tempfile

from stable_baselines3 import PPO
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

model = PPO("MlpPolicy", "CartPole-v1", n_steps=64, tensorboard_log=tempfile.mkdtemp())
model.learn(3 * 64).logger.close()
losses = EventAccumulator(model.logger.dir).Reload().Scalars("train/loss")
print(f"3 updates, and {len(losses)} points of train/loss")
