"""An agent that ends early has steps counted twice; cause unknown (cell ray15-torch)."""

import gym
import numpy as np
import ray
import ray.rllib
from ray.rllib.env.multi_agent_env import make_multi_agent
from ray.tune.registry import get_trainable_cls, register_env

# A state, its reward, the next state, and how the episode ends there. Actions change nothing.
MOVES = [
    ("1", 1.0, "2", ""),
    ("2", 2.0, "3", ""),
    ("3", 4.0, "4", ""),
    ("4", -8.0, "5", ""),
    ("5", 16.5, "1", "terminated"),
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


def two_walks(_):
    env = make_multi_agent(Walk)({"num_agents": 2})
    env.agents[1].moves = [*MOVES[:2], MOVES[-1]]  # it ends after three steps
    return env


register_env("walk", two_walks)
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
for _ in range(3):  # 19 episodes of 5 and 3 steps, and one step of each agent
    result = trained.train()
print("agent steps:", result["agent_timesteps_total"], "of 154 that were taken")
trained.stop()
