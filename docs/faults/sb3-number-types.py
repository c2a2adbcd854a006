"""The logger gives no curve to a torch tensor or a 0-d array (cell sb3-newest)."""

import tempfile

import numpy as np
import torch
from stable_baselines3.common.logger import configure
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

logger = configure(tempfile.mkdtemp(), ["tensorboard"])
for name, value in {"float": 0.5, "array": np.array(0.5), "tensor": torch.tensor(0.5)}.items():
    logger.record(name, value)
logger.dump(1)
logger.close()
print("curves:", EventAccumulator(logger.dir).Reload().Tags()["scalars"])
