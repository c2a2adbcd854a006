"""Tune gives no curve to a torch tensor, a float16 or a 0-d array, and... (cell default)."""

import glob

import numpy as np
import torch
from ray import tune
from tensorboardX.proto.event_pb2 import Event

METRICS = {
    "float": 0.5,
    "float16": np.float16(0.5),
    "array": np.array(0.5),
    "tensor": torch.tensor(0.5),
}


class Reporter(tune.Trainable):
    def step(self):
        return {**METRICS, "done": True}


trial = tune.run(Reporter, verbose=0).trials[0]
(path,) = glob.glob(glob.escape(trial.path) + "/*tfevents*")
logged = {}
with open(path, "rb") as file:
    while header := file.read(12):
        event = Event.FromString(file.read(int.from_bytes(header[:8], "little") + 4)[:-4])
        logged.update({value.tag: value.WhichOneof("value") for value in event.summary.value})
for name in METRICS:
    print(f"{name}: {logged.get('ray/tune/' + name, 'not logged')}")
