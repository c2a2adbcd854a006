"""Ray 1.x takes a time limit for the end (cell ray15-torch)."""

import gym
import numpy as np
import ray
import ray.rllib
import torch
from ray.tune.registry import get_trainable_cls, register_env

# A state, its reward, the next state, and how the episode ends there. Actions change nothing.
MOVES = [
    ("C1", 0.0, "C2", ""),
    ("C2", 0.0, "C3", ""),
    ("C3", 0.0, "B", ""),
    ("B", 1.0, "N", "terminated"),
    ("A", 0.0, "B", "truncated"),
    ("N", -1.0, "B", "terminated"),
    ("D", -0.5, "B", "truncated"),
]
STATES = [move[0] for move in MOVES]
SHOWN = dict(zip(STATES, np.eye(len(STATES), dtype="f")))


class Walk(gym.Env):
    observation_space = gym.spaces.Box(0, 1, (len(STATES),))
    action_space = gym.spaces.Discrete(3)

    def __init__(self, config=None):
        self.place, self.moves = 0, MOVES

    def reset(self, *, seed=None, options=None):
        return SHOWN[self.moves[self.place][0]]

    def step(self, action):
        _, reward, following, ending = self.moves[self.place]
        self.place = (self.place + 1) % len(self.moves)
        return (
            SHOWN[following],
            reward,
            bool(ending),
            {"TimeLimit.truncated": ending == "truncated"},
        )


register_env("walk", Walk)
ray.init(num_cpus=8, include_dashboard=False)
algorithm = get_trainable_cls("PPO")
settings = {
    "train_batch_size": 32,
    "rollout_fragment_length": 32,
    "gamma": 0.5,
    "lr": 0.01,
    "model": {"fcnet_hiddens": [32]},
    "sgd_minibatch_size": 32,
    "num_sgd_iter": 4,
    "num_workers": 0,
    "num_gpus": 0,
    "framework": "torch",
}
settings.update(env="walk", seed=7)
budget = {
    "min_iter_time_s": 0,
    "timesteps_per_iteration": 0,
    "log_sys_usage": False,
    "learning_starts": 0,
    "buffer_size": 200,
    "noise_size": 5000000,
    "sgd_minibatch_size": 16,
    "num_sgd_iter": 1,
}
trained = algorithm(
    config={**{k: v for k, v in budget.items() if k in algorithm._default_config}, **settings}
)
for _ in range(50):
    trained.train()
observations = np.stack(list(SHOWN.values()))
model = trained.get_policy().model
model({"obs": torch.tensor(observations)}, [], None)
values = model.value_function()
print("learnt", dict(zip(STATES, np.round(values.tolist(), 2).tolist())))
print("right ", {"C1": 0.12, "C2": 0.25, "C3": 0.5, "B": 1.0, "A": 0.5, "N": -1.0, "D": 0.0})
trained.stop()
