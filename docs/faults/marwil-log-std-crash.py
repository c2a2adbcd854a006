"""MARWIL crashes with bc_logstd_coeff (cell default)."""

import gymnasium as gym
import numpy as np
from ray.rllib.algorithms.marwil import MARWILConfig
from ray.rllib.env.single_agent_episode import SingleAgentEpisode


def episode(rewards, action=0, size=4, **ending):
    """An episode whose observations count its steps."""
    seen = [np.full(size, n, np.float32) for n in range(len(rewards) + 1)]
    return SingleAgentEpisode(
        observations=seen,
        actions=[action] * len(rewards),
        rewards=rewards,
        len_lookback_buffer=0,
        **ending,
    )


env = gym.make("Pendulum-v1")
learner = (
    MARWILConfig()
    .training(bc_logstd_coeff=0.1)
    .build_learner(spaces={"default_policy": (env.observation_space, env.action_space)})
)
learner.update(
    episodes=[episode([1.0, 1.0], np.zeros(1, np.float32), size=3, terminated=True).to_numpy()]
)
