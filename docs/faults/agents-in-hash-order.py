"""Training several agents does not repeat (cell default)."""

import hashlib
import os
import subprocess
import sys

import gymnasium as gym
import numpy as np
import ray
import ray.rllib
import tree
from ray.rllib.env.multi_agent_env import MultiAgentEnv
from ray.tune.registry import get_trainable_cls


class Env(MultiAgentEnv):
    def __init__(self, config=None):
        self.agents = self.possible_agents = ["left", "right"]
        self.observation_spaces = dict.fromkeys(self.agents, gym.spaces.Box(0, 1, (2,)))
        self.action_spaces = dict.fromkeys(self.agents, gym.spaces.Discrete(2))
        super().__init__()

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return dict(zip(self.agents, np.eye(2, dtype="f"))), {}

    def step(self, actions):
        self.steps += 1
        seen = {agent: np.float32([self.steps / 10, actions[agent]]) for agent in self.agents}
        rewards = {"left": float(actions["left"]), "right": -float(actions["right"])}
        return seen, rewards, {"__all__": self.steps == 10}, {"__all__": False}, {}


def configure(**more):
    ray.init(num_cpus=8, include_dashboard=False)
    algorithm = get_trainable_cls("PPO")
    settings = {
        "min_time_s_per_iteration": 0,
        "min_sample_timesteps_per_iteration": 0,
        "min_train_timesteps_per_iteration": 0,
        "log_sys_usage": False,
        "train_batch_size_per_learner": 64,
        "minibatch_size": 32,
        "num_epochs": 2,
        "num_env_runners": 0,
        "framework": "torch",
    }
    settings.update(env=Env, seed=7, **more)
    settings.update(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
    config = algorithm.get_default_config()
    return algorithm, config.update_from_dict(settings)


if sys.argv[1:]:
    algorithm, config = configure()
    trained = algorithm(config=config)
    results = [trained.train() for _ in range(3)]
    weights = tree.flatten(trained.get_weights())
    print("weights", hashlib.sha1(b"".join(np.asarray(w).tobytes() for w in weights)).hexdigest())
    trained.stop()
else:  # the same seed in two processes should print the same line
    for number in "25":
        variables = {**os.environ, "PYTHONHASHSEED": number}
        subprocess.run([sys.executable, __file__, "once"], env=variables, check=True)
