"""Real log folders of Stable-Baselines3 and of a plain SummaryWriter, under the folder given."""

import sys
from pathlib import Path

import gymnasium
import numpy as np
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.logger import configure
from stable_baselines3.common.monitor import Monitor
from tensorboardX import SummaryWriter

ROOT = Path(sys.argv[1])
SMALL = {"policy": "MlpPolicy", "env": "CartPole-v1", "seed": 0, "policy_kwargs": {"net_arch": [4]}}
PPO_BUDGET = {"n_steps": 64, "batch_size": 64, "n_epochs": 1}

for name, formats in {"csv": ["csv"], "json": ["json"], "both": ["csv", "json"]}.items():
    model = PPO(**SMALL, **PPO_BUDGET)
    model.set_logger(configure(str(ROOT / name), [*formats, "tensorboard"]))
    evaluation = EvalCallback(
        Monitor(gymnasium.make("CartPole-v1")), eval_freq=128, n_eval_episodes=1, verbose=0
    )
    model.learn(256, evaluation)
    model.logger.close()

model = DQN(**SMALL, learning_starts=50)
model.set_logger(configure(str(ROOT / "dqn"), ["csv", "tensorboard"]))
model.learn(300, log_interval=2)
model.logger.close()

PPO(**SMALL, **PPO_BUDGET, tensorboard_log=str(ROOT / "default")).learn(192).logger.close()

logger = configure(str(ROOT / "array"), ["json", "tensorboard"])
for step in (10, 20):
    logger.record("time/total_timesteps", step, exclude="tensorboard")
    logger.record("train/loss", np.array(step / 7))
    logger.record("train/std", step / 3)
    logger.dump(step)
logger.close()

writers = {n: SummaryWriter(str(ROOT / n)) for n in ("plain", "grouped", "stepless", "unused")}
for step in range(5):
    writers["plain"].add_scalar("loss", step / 7, step)
    writers["grouped"].add_scalars("loss", {"actor": step / 7}, step)
    writers["stepless"].add_scalar("loss", step / 7)
writers["plain"].add_hparams({"lr": 0.1}, {"best": 1.0}, name="hparams")
for writer in writers.values():
    writer.close()
