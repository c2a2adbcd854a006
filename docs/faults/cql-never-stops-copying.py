"""CQL counts its steps for bc_iters in a metric that each iteration clears (cell default)."""

import gymnasium as gym
import numpy as np
from ray.rllib.algorithms.cql import CQLConfig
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
    CQLConfig()
    .training(lr=None, bc_iters=3, num_actions=2)
    .build_learner(spaces={"default_policy": (env.observation_space, env.action_space)})
)
peek = learner.metrics.peek


def show(key, **options):
    if key == ("__all_modules__", "training_iteration"):
        print("the step that is compared with bc_iters:", peek(key, **options))
    return peek(key, **options)


learner.metrics.peek = show
for _ in range(4):
    learner.update(episodes=[episode([1.0, 1.0], np.zeros(1, np.float32), size=3)])
