"""With lambda below 1, the value of an episode's last step is taken as 0 (cell ray249)."""

import numpy as np
from ray.rllib.utils.postprocessing.value_predictions import compute_value_targets

# Two steps with no reward, and the row that RLlib appends. Each observation is worth 5.
terminated = np.array([0.0, 1.0, 1.0])
targets = compute_value_targets(np.full(3, 5.0), np.zeros(3), terminated, np.zeros(3), 1.0, 0.0)
print("the first step's target is", targets[0], "and should be 5")
