"""DQN and SAC hang if every episode is shorter than n_step (cell default)."""

import faulthandler

import gymnasium as gym
import numpy as np
import ray
import ray.rllib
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
        return SHOWN[self.moves[self.place][0]], {}

    def step(self, action):
        _, reward, following, ending = self.moves[self.place]
        self.place = (self.place + 1) % len(self.moves)
        return SHOWN[following], reward, ending == "terminated", ending == "truncated", {}


register_env("walk", Walk)
ray.init(num_cpus=8, include_dashboard=False)
algorithm = get_trainable_cls("DQN")
settings = {
    "min_time_s_per_iteration": 0,
    "min_sample_timesteps_per_iteration": 0,
    "min_train_timesteps_per_iteration": 0,
    "log_sys_usage": False,
    "train_batch_size_per_learner": 16,
    "num_steps_sampled_before_learning_starts": 0,
    "rollout_fragment_length": 5,
    "gamma": 0.5,
    "lr": 0.01,
    "_model_config": {"fcnet_hiddens": [32], "head_fcnet_hiddens": []},
    "target_network_update_freq": 4,
    "n_step": 5,
    "num_env_runners": 0,
    "framework": "torch",
}
settings.update(env="walk", seed=7)
config = algorithm.get_default_config()
tables = {k: {**vars(config)[k], **v} for k, v in settings.items() if isinstance(v, dict)}
trained = algorithm(config=config.update_from_dict({**settings, **tables}))
faulthandler.dump_traceback_later(10)
print("this never returns; end it with Ctrl-C", flush=True)
trained.train()
trained.stop()
