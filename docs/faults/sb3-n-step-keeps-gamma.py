"""After load with another gamma, n-step returns use the saved one (cell sb3-newest)."""

import tempfile

from stable_baselines3 import DQN

file = tempfile.mkdtemp() + "/model"
DQN("MlpPolicy", "CartPole-v1", n_steps=3, gamma=0.3).save(file)
model = DQN.load(file, gamma=0.8)
print("the model has", model.gamma, "and its buffer", model.replay_buffer.gamma)
