"""An LSTM cannot train on a Dict or a Tuple with any encoder (cell ray240)."""

import numpy as np
from ray.rllib.utils.postprocessing.zero_padding import split_and_zero_pad
from ray.rllib.utils.spaces.space_utils import BatchedNdArray

episode = np.zeros((10, 3)).view(BatchedNdArray)
print("a Box:", [part.shape for part in split_and_zero_pad([episode], 4)])
print("a Dict, which should be the same:")
print([part["a"].shape for part in split_and_zero_pad([{"a": episode}], 4)])
